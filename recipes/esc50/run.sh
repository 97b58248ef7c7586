#!/usr/bin/env bash
# ESC-50 in its five official folds. Without --corpus, it downloads the corpus.
source "$(dirname "$0")/../steps/recipe.sh"

url=$esc_url systems=cnn
parse_options "$@"
download
prepare esc
run_systems
report --official-folds 5
