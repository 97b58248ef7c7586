# The options of every recipe. A recipe sets its defaults, own_options and own_usage before parse_options.
# shellcheck shell=bash disable=SC2034,SC2154

corpus='' exp=exp/$recipe systems=nn,dnn,hdnn folds='' quick='' stage=0 stop_stage=4 conf_dir='' seed=0 lanes=''
url='' md5='' tables='' allow_commands='' own_options='' own_usage='' folds_given='' systems_given=''
annotation_options=() corpus_options=() corpus_inputs=()

die() {
  printf '%s: error: %s\n' "$recipe" "$*" >&2
  exit 1
}

usage() {
  local known=("$recipes"/systems/*.sh)
  known=("${known[@]##*/}")
  cat <<END
Usage: aclib recipe $recipe [OPTIONS]

$(sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$recipes/$recipe/run.sh")

Options:
  --corpus DIR      The audio.
  --test SOURCE     A test set like the corpus. It is tested on in place of folds, as a corpus's own test part is.
  --test-annotations [NAME=]PATH  The test set's annotations; may be repeated.
  --columns ROLE=HEADING,...      Which columns of a table hold what, as for prepare-data.
  --encoding NAME   Of tables that are not UTF-8.
  --exp DIR         Where models, logs and results go.  [default: $exp]
  --systems A,B     Of: ${known[*]%.sh}.  [default: ${systems_usage:-$systems}]
  --folds 1,2       Test folds.  [default: ${folds:-all}]
  --quick           Small models and few epochs, as a smoke run.
  --stage N         Start at 0 data, 1 features, 2 training, 3 scores or 4 results.
  --stop-stage N    Stop after this stage.
  --conf DIR        Option files that amend those of the same names in conf/.
  --seed N          Seed of folds and training.  [default: 0]
  --nj N            Threads.  [default: the cores this process may use]
  --device D        auto, cpu or cuda.  [default: auto]
  --lanes N         Stages at once, which share the threads and GPUs.  [default: one per GPU; 16 with --scheduler]
  --scheduler ADDR  Train and extract on this running Dask cluster.
  --cluster FILE    Start one on Slurm, SGE or PBS; see conf/cluster/.
  --allow-commands  Run the commands in a wav.scp.${url:+
  --url URL         Download from here, and check against --md5 SUM if given.}$own_usage
END
}

# Fails unless the recipe lists this option in own_options.
need_own() { [[ " $own_options " == *" $1 "* ]] || die "no option $1; see --help"; }

# add_corpus_input [NAME=]PATH: the data are prepared again when this file or folder changes.
add_corpus_input() {
  local path=$1
  [[ -n $path ]] || return 0
  [[ -e $path ]] || path=${1#*=}
  [[ -e $path ]] || die "$path: no such file or folder"
  corpus_inputs+=(--input "$path")
}

need_number() { [[ $2 =~ ^(0|[1-9][0-9]{0,8})$ ]] || die "$1 takes a whole number, not '$2'"; }

# use_systems A,B: sets systems and system_list.
use_systems() {
  local name
  systems=$1
  IFS=, read -ra system_list <<<"$systems"
  for name in "${system_list[@]}"; do
    [[ $name != */* && -f $recipes/systems/$name.sh ]] || die "no system '$name'; see --help"
  done
}

parse_options() {
  local name given_md5 cluster='' words=("$@")
  while (($#)); do
    [[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
    name=$1
    shift
    case $name in
      -h | --help) usage && exit 0 ;;
      --quick) quick=yes && continue ;;
      --allow-commands) allow_commands=yes && continue ;;
      --tables) need_own "$name" && tables=yes && continue ;;
      --*) ;;
      *) die "unexpected argument '$name'; see --help" ;;
    esac
    case $name in
      --corpus) corpus=${1-} ;;
      --exp) exp=${1-} ;;
      --systems) systems=${1-} systems_given=yes ;;
      --folds) folds=${1-} folds_given=yes ;;
      --conf) conf_dir=${1-} ;;
      --stage) need_number "$name" "${1-}" && stage=$1 ;;
      --stop-stage) need_number "$name" "${1-}" && stop_stage=$1 ;;
      --seed) need_number "$name" "${1-}" && seed=$1 ;;
      --nj) need_number "$name" "${1-}" && export ACLIB_NJ=$1 ;;
      --lanes) need_number "$name" "${1-}" && lanes=$1 ;;
      --scheduler) export ACLIB_SCHEDULER=${1-} ;;
      --cluster) cluster=${1-} ;;
      --device) export ACLIB_DEVICE=${1-} ;;
      --url) url=${1-} && md5=${given_md5-} ;;
      --md5) md5=${1-} && given_md5=$md5 ;;
      --annotations) need_own "$name" && add_corpus_input "${1-}" && annotation_options+=("$name=${1-}") ;;
      --test | --test-annotations) add_corpus_input "${1-}" && corpus_options+=("$name=${1-}") ;;
      --columns | --encoding) corpus_options+=("$name=${1-}") ;;
      *) need_own "$name" && printf -v "${name#--}" %s "${1-}" ;;
    esac
    [[ -n ${1-} ]] || die "$name needs a value"
    shift
  done

  [[ ${ACLIB_DEVICE:-auto} =~ ^(auto|cpu|cuda)$ ]] || die "--device is auto, cpu or cuda"
  [[ -z $corpus || -e $corpus ]] || die "$corpus: no such file or folder"
  [[ -z $conf_dir ]] || check_conf_names "$cluster"
  use_systems "$systems"
  check_negatives
  [[ $lanes != 0 && ${#lanes} -le 3 ]] || die "--lanes is 1 to 999"
  if [[ -n $cluster && -z ${ACLIB_SCHEDULER-} ]]; then
    aclib cluster --config "$cluster" bash "$recipes/$recipe/run.sh" "${words[@]}"
    exit
  fi
  open_lanes
  ACLIB_STARTED=$(date +%Y-%m-%d-%H%M%S) # names the folder to which this run moves older models
  export ACLIB_STARTED
  exp=$(as_path "$exp")
  corpus=${corpus:+$(as_path "$corpus")}
  conf_dir=${conf_dir:+$(as_path "$conf_dir")}
}

# A path that has a slash, by which run-step knows a file, and cannot be taken for an option or a specifier.
as_path() {
  local path=${1%/}
  case $path in
    '') echo / ;;
    /* | ./* | ../*) printf '%s\n' "$path" ;;
    *) printf './%s\n' "$path" ;;
  esac
}
