#!/usr/bin/env bash
# Your own sounds. --corpus is a folder per class, a table of clips, a Kaldi data directory, or, with --annotations,
# a folder of long recordings. After the folds, one more model of each system learns from all the data, and is
# calibrated on the folds' predictions. EXP/detector.mdl and EXP/classifier.mdl are the best models so far.
source "$(dirname "$0")/../steps/recipe.sh"

systems=sed systems_usage='sed; for clips with one label each, cnn-plus,sed'
links_best=yes own_options='--annotations --negatives'
own_usage="
  --annotations [NAME=]PATH  A set of annotations; may be repeated.$negatives_usage"
parse_options "$@"
[[ -n $corpus ]] || die "give --corpus; see --help"

prepare auto
if [[ -z $systems_given && $label_kind == classes ]]; then use_systems cnn-plus,sed; fi
run_systems
# The model of a corpus's own test part has already learned from all the rest.
if [[ -z $folds && ${fold_list[0]} != test ]]; then
  use_fold all
  run_fold : :
  gather
fi
report
if in_stage 4; then
  if [[ -e $exp/classifier.mdl ]]; then printf '\nTo label new clips:\n  classify %q FILE...\n' "$exp/classifier.mdl" >&2; fi
  if [[ -e $exp/detector.mdl ]]; then printf '\nTo find events in recordings:\n  detect %q FILE...\n' "$exp/detector.mdl" >&2; fi
fi
