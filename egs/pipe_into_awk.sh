#!/usr/bin/env bash
# Prints the time of the loudest frame of a file. Usage: egs/pipe_into_awk.sh AUDIO
set -euo pipefail
PATH=$(cd "$(dirname "$0")/../bin" && pwd):$PATH

# The columns are the key, the time and the features, of which log energy is the last.
extract-feats "$1" tsv:- |
  awk -F '\t' 'NR > 1 && (NR == 2 || $NF > most) { most = $NF; when = $2 } END { print when }'
