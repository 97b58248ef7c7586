#!/usr/bin/env bash
# UrbanSound8K in its official folds, for the centroid-distance CNN. Without --corpus, it downloads the corpus.
source "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/urbansound8k/tables.sh
source "$recipes/urbansound8k/tables.sh"

url=https://zenodo.org/record/1203745/files/UrbanSound8K.tar.gz md5=9aa69802bbf37fb986f71ec1483a196e
systems=cnn own_options=--tables
own_usage='
  --tables          Also the 13 rows of Table 1, and Figures 4 and 5.'
parse_options "$@"
download
prepare urbansound8k
run_systems : ${tables:+paper_tables}
report --official-folds 10 --paper cnn
