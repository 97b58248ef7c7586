# Running stages: which aclib, and only when something changed.
# shellcheck shell=bash disable=SC2154

aclib() {
  if [[ -x $recipes/../bin/aclib ]]; then
    "$recipes/../bin/aclib" "$@"
  else
    "${ACLIB_PYTHON:-python3}" -P -m aclib "$@"
  fi
}

in_stage() { ((stage <= $1 && $1 <= stop_stage)); }

# step NUMBER [--stdout] [--input PATH] OUTPUT STAGE ARGUMENT...: the log goes to log/ beside the output.
step() {
  in_stage "$1" || return 0
  local flags=() name
  shift
  while [[ $1 == --* ]]; do
    [[ $1 == --input ]] && flags+=("$1") && shift
    flags+=("$1") && shift
  done
  name=${1##*/}
  if [[ $name == *.mdl && -n $quick ]]; then flags+=(--quick); fi
  aclib run-step --log "${1%/*}/log/${name%.*}.log" ${flags[@]+"${flags[@]}"} "$@"
}
