# Other sounds, from which sed learns what the classes are not. A recipe offers them by listing --negatives as its own.
# shellcheck shell=bash disable=SC2154,SC2034

negatives=''
negatives_usage='
  --negatives FOLDER|esc50   Other sounds for sed to ignore: any audio, or ESC-50 (non-commercial use only) without
                             the classes that the corpus names.'

# Fails at once if --negatives cannot be used.
check_negatives() {
  [[ -n $negatives ]] || return 0
  [[ ,$systems, == *,sed,* ]] || die "only the system sed learns from --negatives; add it to --systems"
  [[ $negatives == esc50 || -d $negatives ]] || die "$negatives: no such folder; --negatives takes a folder, or esc50"
}

# Writes the data directory $exp/negatives.
prepare_negatives() {
  local folder=$exp/download/esc50
  if [[ $negatives == esc50 ]]; then
    printf '%s: ESC-50 is for non-commercial use only (CC BY-NC); mind that in using these models\n' "$recipe" >&2
    step 0 "$folder" download ${md5:+--md5 "$md5"} "${url:-$esc_url}" "$folder"
  else
    folder=$(as_path "$negatives")
  fi
  step 0 "$exp/negatives" prepare-negatives "$folder" "$exp/data" "$exp/negatives"
}

# negative_features FEATS: sets negative_feats to an archive of the negatives, computed as FEATS was.
negative_features() {
  negative_feats=${1%.h5}-negatives.h5
  configure negatives
  step 1 "$negative_feats" extract-feats "${config[@]}" --like "$1" "$exp/negatives" "$negative_feats"
}
