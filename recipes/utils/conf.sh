# Option files: which ones a stage reads, and that none of the user's goes unread without a word.
# shellcheck shell=bash disable=SC2154,SC2030,SC2031,SC2034

configured=' ' # the names that have been asked for

# configure NAME...: sets config to the --config options for a stage; each later file amends the earlier.
configure() {
  local folder name
  config=() configured+="$* "
  for folder in "$conf" "$conf/$recipe" ${quick:+"$conf/quick"} ${conf_dir:+"$conf_dir"}; do
    for name; do
      if [[ -f $folder/$name.conf ]]; then config+=(--config "$folder/$name.conf"); fi
    done
  done
}

# check_conf_names [CLUSTER_FILE]: fails if --conf holds what looks like an option file, under a name that no stage reads.
check_conf_names() {
  local file name known files=("$conf"/*.conf "$conf"/*/*.conf)
  [[ -d $conf_dir ]] || die "$conf_dir: no such folder"
  known=$(printf '%s\n' "${files[@]##*/}" | sort -u | paste -sd ' ' -)
  for file in "$conf_dir"/*; do
    name=${file##*/}
    if [[ $name != *' '* && " $known " == *" $name "* ]]; then
      [[ -f $file ]] || die "$file: not a file"
      continue
    fi
    [[ -f $file && ! $file -ef ${1-} ]] || continue
    case $name in
      *~ | *.bak | *.orig | *.md | *.sh) continue ;;
      *.[cC][oO][nN][fF] | *.[cC][oO][nN][fF].*) ;;
      *) [[ " $known " == *" ${name%%.*}.conf "* ]] || head -c 4096 -- "$file" | grep -Iq '^ *--[a-z]' || continue ;;
    esac
    die "$file: no stage reads a file of this name; the names are $known"
  done
}

# warn_of_unread_conf COMMAND...: names the files in --conf that this command, run dry, does not ask for.
warn_of_unread_conf() (
  [[ -n $conf_dir ]] || return 0
  stop_stage=-1 lanes=1
  "$@"
  for file in "$conf_dir"/*.conf; do
    name=${file##*/}
    [[ -f $conf/$name || -f $conf/$recipe/$name ]] || continue
    [[ $configured == *" ${name%.conf} "* ]] ||
      printf '%s: warning: %s changes nothing for %s, which reads:%s\n' "$recipe" "$file" "$systems" \
        " $(tr ' ' '\n' <<<"${configured# }" | sort -u | sed '/^$/d; s/$/.conf/' | paste -sd ' ' -)" >&2
  done
)
