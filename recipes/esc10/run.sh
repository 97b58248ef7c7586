#!/usr/bin/env bash
# ESC-10 in its five official folds. Without --corpus, it downloads ESC-50, which holds it.
source "$(dirname "$0")/../steps/recipe.sh"

url=$esc_url
parse_options "$@"
download
prepare esc --esc10
run_systems
report --official-folds 5
