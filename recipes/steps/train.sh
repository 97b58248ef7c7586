# The parts that systems are made of. They use $split, the current fold's train, valid and test directories.
# shellcheck shell=bash disable=SC2154

# features NAME: sets feats to the corpus's archive for conf/NAME.conf, extracting it on first use.
features() {
  feats=$exp/feats/$1.h5
  [[ $extracted == *" $1 "* ]] && return
  extracted+="$1 "
  configure "$1"
  step 1 "$feats" extract-feats "${config[@]}" ${extract_options[@]+"${extract_options[@]}"} "$exp/data" "$feats"
}
extracted=' '

# pretrain_rbms DIR CONF [OPTION...]: writes DIR/rbm.mdl.
pretrain_rbms() {
  configure "$2"
  step 2 "$1/rbm.mdl" rbm-pretrain "${config[@]}" "${@:3}" --seed "$seed" \
    --keys "$split/train/utt2label" "$feats" "$1/rbm.mdl"
}

# train_network DIR "CONF..." FEATS [OPTION...]: writes DIR/final.mdl.
train_network() {
  local names
  read -ra names <<<"$2"
  configure network "${names[@]}"
  step 2 "$1/final.mdl" nnet-train "${config[@]}" "${@:4}" --seed "$seed" \
    --valid "$split/valid/utt2label" "$3" "$split/train/utt2label" "$1/final.mdl"
}

# evaluate DIR FORWARD_STAGE FEATS [PART]: writes DIR/PART.json, the scores of DIR/final.mdl on test or valid.
evaluate() {
  local part=${4:-test}
  [[ -f $split/$part/utt2label ]] || return 0
  step 3 "$1/$part-scores.h5" "$2" --keys "$split/$part/utt2label" "$1/final.mdl" "$3" "$1/$part-scores.h5"
  step 3 --stdout "$1/$part.json" score --json "$1/$part-scores.h5" "$split/$part/utt2label"
}
