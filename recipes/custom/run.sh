#!/usr/bin/env bash
# Your own sounds. --corpus is a folder per class, a CSV table of clips, a Kaldi data directory, or, with
# --annotations, a folder of long recordings. After the folds, one more model of each system learns from all the
# data, and is calibrated on the folds' predictions.
source "$(dirname "$0")/../steps/recipe.sh"

systems=cnn-plus own_options=--annotations
own_usage='
  --annotations [NAME=]PATH  A set of timed annotations; may be repeated.'
parse_options "$@"
[[ -n $corpus ]] || die "give --corpus; see --help"

if [[ -n ${annotation_options[*]-} ]]; then
  prepare annotations "${annotation_options[@]}"
elif [[ -f $corpus ]]; then
  prepare csv
elif [[ -f $corpus/wav.scp ]]; then
  prepare kaldi
else
  prepare folders
fi
run_systems
if [[ -z $folds ]]; then
  use_fold all
  run_fold : :
  gather
fi
report
if in_stage 4; then
  model=$exp/${system_list[0]}/fold$fold/final.mdl
  printf '\nTo label new clips, or find events in recordings:\n  classify %q FILE...\n  detect %q FILE...\n' "$model" "$model" >&2
fi
