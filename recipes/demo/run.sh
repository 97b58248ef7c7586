#!/usr/bin/env bash
# A small hierarchical DNN and a small detector on synthetic sounds, which it generates. It ends by classifying a
# file, and by finding overlapping events in a synthetic scene.
source "$(dirname "$0")/../steps/recipe.sh"

systems=nn,dnn,hdnn,sed folds=1 scene=''
parse_options "$@"
if [[ -z $corpus ]]; then
  corpus=$exp/sounds scene=$exp/scene.wav
  step 0 "$corpus" make-demo-corpus "$corpus"
fi
prepare folders
run_systems
report
in_stage 4 || exit 0

# show STAGE ARGUMENT...: prints the command, and runs it.
show() {
  printf '\n%s%s\n' "$1" "$(printf ' %q' "${@:2}")" >&2
  aclib "$@"
}

classifier=${system_list[0]}
for system in "${system_list[@]}"; do
  if [[ $system != sed ]]; then classifier=$system; fi
done
read -r _ file <"$split/test/wav.scp"
show classify "$exp/$classifier/fold$fold/final.mdl" "$file"
if [[ -n $scene && ,$systems, == *,sed,* ]]; then
  printf '\nThe true events of a new synthetic scene:\n' >&2
  aclib make-demo-scene "$scene" >&2
  show detect "$exp/sed/fold$fold/final.mdl" "$scene"
fi
