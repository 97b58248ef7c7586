# The parts that systems are made of. They use $split, the current fold's train, valid and test directories.
# shellcheck shell=bash disable=SC2154

# features [OPTION] NAME [BASE]: sets feats to the corpus's archive for conf/NAME.conf, which may amend conf/BASE.conf.
features() {
  local option=''
  if [[ $1 == --* ]]; then option=$1 && shift; fi
  feats=$exp/feats/$1.h5
  [[ $extracted == *" $1 "* ]] && return
  extracted+="$1 "
  configure "${@:2}" "$1"
  step 1 "$feats" extract-feats "${config[@]}" ${option:+"$option"} ${allow_commands:+--allow-commands} "$exp/data" "$feats"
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

# Sets everything to one data directory of the fold's train and valid parts.
join_train_and_valid() {
  everything=$split/train
  [[ -f $split/valid/utt2label ]] || return 0
  everything=$split-train-valid
  step 2 "$everything" combine-data "$split/train" "$split/valid" "$everything"
}

# train_on_everything DIR CONF FEATS: writes DIR/final.mdl, which learns from the validation data too.
train_on_everything() {
  join_train_and_valid
  configure network "$2"
  step 2 "$1/final.mdl" nnet-train "${config[@]}" --seed "$seed" --valid none "$3" "$everything" "$1/final.mdl"
}

# evaluate DIR FORWARD_STAGE FEATS [PART]: writes DIR/PART.json, the scores of DIR/final.mdl on test or valid.
evaluate() {
  local part=${4:-test} number=3
  [[ $part == test ]] || number=2  # training may depend on validation scores
  [[ -f $split/$part/utt2label ]] || return 0
  step "$number" "$1/$part-scores.h5" "$2" --keys "$split/$part/utt2label" "$1/final.mdl" "$3" "$1/$part-scores.h5"
  step "$number" --stdout "$1/$part.json" score --json "$1/$part-scores.h5" "$split/$part"
}

# evaluate_detection DIR: writes DIR/test-detection.json, the scores of DIR/final.mdl on whole recordings, if any
# with timed events are held out. A recipe may name such a data directory in timed_test.
evaluate_detection() {
  local test=$timed_test
  if [[ -z $test && $label_kind == events ]]; then test=$split/test; fi
  [[ -n $test && -f $test/utt2label ]] || return 0
  step 3 --stdout "$1/test-detection.json" score-detector --json ${allow_commands:+--allow-commands} "$1/final.mdl" "$test"
}

# train_ubm DIR FEATS [OPTION...]: writes DIR/ubm.mdl.
train_ubm() {
  configure ubm
  step 2 "$1/ubm.mdl" gmm-ubm-train "${config[@]}" "${@:3}" --seed "$seed" \
    --keys "$split/train/utt2label" "$2" "$1/ubm.mdl"
}

# adapt_ubm DIR UBM FEATS [OPTION...]: writes DIR/final.mdl.
adapt_ubm() {
  configure gmm
  step 2 "$1/final.mdl" gmm-ubm-adapt "${config[@]}" "${@:4}" "$2" "$3" "$split/train/utt2label" "$1/final.mdl"
}

# train_gmms DIR FEATS [OPTION...]: writes DIR/final.mdl. A recipe that sets the lists gmm_components and
# gmm_passes gets the best of their combinations on the validation data.
train_gmms() {
  local components passes candidate models=() scores=()
  if [[ -z ${gmm_components-} ]]; then
    train_ubm "$@"
    adapt_ubm "$1" "$1/ubm.mdl" "$2"
    return
  fi
  for components in $gmm_components; do
    train_ubm "$1/components$components" "${@:2}" --components "$components"
    for passes in $gmm_passes; do
      candidate=$1/components$components/passes$passes
      adapt_ubm "$candidate" "$1/components$components/ubm.mdl" "$2" --passes "$passes"
      evaluate "$candidate" gmm-llr "$2" valid
      models+=(--input "$candidate/final.mdl") scores+=("$candidate/valid.json")
    done
  done
  step 2 "${models[@]}" "$1/final.mdl" best-model "${scores[@]}" "$1/final.mdl"
}

# share_cell NAME SYSTEM: a cell of a paper's table that is one of the systems.
share_cell() {
  build "$2"
  mkdir -p "$exp/cells"
  [[ -L $exp/cells/$1 ]] || ln -sn "../$2" "$exp/cells/$1" 2>/dev/null || [[ -L $exp/cells/$1 ]]
}
