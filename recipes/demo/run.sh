#!/usr/bin/env bash
# A small hierarchical DNN on synthetic sounds, which it generates. It ends by classifying a file.
source "$(dirname "$0")/../steps/recipe.sh"

folds=1
parse_options "$@"
if [[ -z $corpus ]]; then
  corpus=$exp/sounds
  step 0 "$corpus" make-demo-corpus "$corpus"
fi
prepare folders
run_systems
report
if in_stage 4; then
  model=$exp/${system_list[${#system_list[@]} - 1]}/fold$fold/final.mdl
  read -r _ file <"$split/test/wav.scp"
  printf '\nclassify %q %q\n' "$model" "$file" >&2
  aclib classify "$model" "$file"
fi
