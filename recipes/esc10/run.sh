#!/usr/bin/env bash
# ESC-10 in its five official folds. Without --corpus, ESC-50 (600 MB), which holds it, is downloaded.
source "$(dirname "$0")/../steps/recipe.sh"

parse_options "$@"
download https://github.com/karoldvl/ESC-50/archive/master.zip
prepare esc --esc10
run_systems
report
