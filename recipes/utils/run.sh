# Running stages: which aclib, which option files, and only when something changed.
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
  if [[ $1 == 2 && -n $quick ]]; then flags+=(--quick); fi
  shift
  while [[ $1 == --* ]]; do
    [[ $1 == --input ]] && flags+=("$1") && shift
    flags+=("$1") && shift
  done
  name=${1##*/}
  aclib run-step --log "${1%/*}/log/${name%.*}.log" ${flags[@]+"${flags[@]}"} "$@"
}

# configure NAME...: sets config to the --config options for a stage; each later file amends the earlier.
configure() {
  local folder name
  config=()
  for folder in "$conf" "$conf/$recipe" ${quick:+"$conf/quick"} ${conf_dir:+"$conf_dir"}; do
    for name; do
      if [[ -f $folder/$name.conf ]]; then config+=(--config "$folder/$name.conf"); fi
    done
  done
}
