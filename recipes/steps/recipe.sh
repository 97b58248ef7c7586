# The recipe that every corpus shares. A run.sh sources this, prepares $exp/data, and calls run_systems.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

recipes=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
conf=$(cd "$recipes/../conf" && pwd)
recipe=$(basename "$(cd "$(dirname "${BASH_SOURCE[1]}")" && pwd)")

# shellcheck source=recipes/utils/options.sh
source "$recipes/utils/options.sh"
# shellcheck source=recipes/utils/run.sh
source "$recipes/utils/run.sh"
# shellcheck source=recipes/utils/conf.sh
source "$recipes/utils/conf.sh"
# shellcheck source=recipes/utils/lanes.sh
source "$recipes/utils/lanes.sh"
# shellcheck source=recipes/steps/train.sh
source "$recipes/steps/train.sh"
# shellcheck source=recipes/steps/negatives.sh
source "$recipes/steps/negatives.sh"

esc_url=https://github.com/karoldvl/ESC-50/archive/master.zip
links_best='' # a recipe that sets this keeps $exp/detector.mdl and $exp/classifier.mdl

# Fetches and unpacks $url, unless --corpus named a copy.
download() {
  [[ -z $corpus ]] || return 0
  corpus=$exp/download/corpus
  step 0 "$corpus" download ${md5:+--md5 "$md5"} "$url" "$corpus"
}

# prepare_into DIR KIND [OPTION...]: writes a data directory of the corpus.
prepare_into() {
  mkdir -p "$exp" && touch "$exp/.aclib-exp"
  configure prepare
  step 0 ${corpus_inputs[@]+"${corpus_inputs[@]}"} "$1" prepare-data ${config[@]+"${config[@]}"} \
    ${annotation_options[@]+"${annotation_options[@]}"} ${corpus_options[@]+"${corpus_options[@]}"} "${@:3}" \
    --seed "$seed" "$2" "$corpus" "$1"
}

# prepare KIND [OPTION...]: writes $exp/data, and sets label_kind to events, classes or tags.
prepare() {
  prepare_into "$exp/data" "$@"
  if [[ -n $negatives ]]; then prepare_negatives; fi
  ((stop_stage > 0)) || exit 0
  [[ -f $exp/data/utt2fold ]] || die "$exp/data is missing; start at --stage 0"
  label_kind=$(aclib label-kind "$exp/data")
}

# Sets fold_list to the test folds of this run. A corpus with a test part of its own has the one fold `test`.
choose_folds() {
  local known name
  known=$(aclib split-data --list-folds "$exp/data" | paste -sd , -)
  # A recipe's default of fold 1 means the first, whatever the corpus calls it.
  if [[ -n $folds && -z $folds_given ]]; then folds=${known%%,*}; fi
  IFS=, read -ra fold_list <<<"${folds:-$known}"
  for name in "${fold_list[@]}"; do
    [[ ,$known, == *,"$name",* && $name != */* ]] || die "there is no fold $name; the folds are $known"
  done
}

# use_fold FOLD: sets fold and split. The fold `all` tests on nothing.
use_fold() {
  fold=$1 split=$exp/splits/fold$1 built=' ' timed_test=''
  configure split
  step 1 "$split" split-data ${config[@]+"${config[@]}"} --seed "$seed" --test-fold "${fold/#all/none}" "$exp/data" "$split"
}

# build SYSTEM: trains and scores a system on the current fold, once. It sees its folder as $dir.
# A system that calibrates its own final.mdl says so by setting is_calibrated.
build() {
  [[ $built == *" $1 "* ]] && return
  built+="$1 "
  local dir is_calibrated=''
  dir=$(folder_of "$1")
  # shellcheck source=/dev/null
  source "$recipes/systems/$1.sh"
  evaluate_detection "$dir"
  if [[ $fold == all ]]; then
    calibrate "$1"
  elif [[ -n $links_best && -z $is_calibrated && $fold == "${fold_list[0]}" ]]; then
    # So that there is a model to use before the other folds are done. The scores stay those of final.mdl.
    step 3 "$dir/calibrated.mdl" calibrate --fold "$dir/final.mdl" "$split/test" "$feats" "$dir/final.mdl" "$dir/calibrated.mdl"
  fi
  if [[ -n $links_best ]] && ((stop_stage >= 3)); then aclib link-best "$exp"; fi
}

# folder_of SYSTEM: where it is trained on the current fold.
folder_of() {
  if [[ $fold == all ]]; then printf %s "$exp/$1/foldall/uncalibrated"; else printf %s "$exp/$1/fold$fold"; fi
}

# calibrate SYSTEM: writes its model of all the data, with what the folds' test sets say of its confidence.
calibrate() {
  local name held_out=() model=$exp/$1/foldall/final.mdl
  for name in "${fold_list[@]}"; do
    held_out+=(--fold "$exp/$1/fold$name/final.mdl" "$exp/splits/fold$name/test")
  done
  step 2 "$model" calibrate "${held_out[@]}" "$feats" "$dir/final.mdl" "$model"
}

# run_systems [BEFORE [AFTER]]: every system on every fold, between the recipe's own functions for that fold.
run_systems() {
  local each
  choose_folds
  warn_of_unread_conf run_first_fold "${1:-:}" "${2:-:}"
  for each in "${fold_list[@]}"; do
    use_fold "$each"
    spawn run_fold "${1:-:}" "${2:-:}"
  done
  gather
}

run_first_fold() {
  use_fold "${fold_list[0]}"
  run_fold "$@"
}

run_fold() {
  local system
  "$1"
  for system in "${system_list[@]}"; do spawn build "$system"; done
  "$2"
}

# report [OPTION...]
# shellcheck disable=SC2120
report() {
  if in_stage 4; then aclib results --title "$recipe" "$@" "$exp"; fi
}
