#!/usr/bin/env bash
# Annotated videos, as in the hierarchical DNN paper. A fifth of the videos test, and a tenth of the rest validate.
# The baseline network ranks the concepts on the validation videos, and every system learns the best of them.
source "$(dirname "$0")/../steps/recipe.sh"
# shellcheck source=recipes/trecvid/tables.sh
source "$recipes/trecvid/tables.sh"

systems=gmm-deltas,gmm,nn,dnn,hdnn folds=1 concepts=40 components=''
contexts=1,5,9,17,25,33 windows=33,37,41,45,49,53 depths=1,2,3,4 widths=500,1000,2000
own_options='--annotations --tables --concepts --components --contexts --windows --depths --widths'
own_usage="
  --annotations [NAME=]PATH  A set of annotations; may be repeated.
  --concepts N      How many concepts to keep.  [default: $concepts]
  --components A,B  Numbers of Gaussians to choose from.  [default: 64,128,256]
  --tables          Also Tables 1 to 3 and Figure 2, over:
  --contexts A,B    Frames in Figure 2.  [default: $contexts]
  --windows A,B     Frames in Table 2.  [default: $windows]
  --depths A,B      Layers in Table 3.  [default: $depths]
  --widths A,B      Units in Table 3.  [default: $widths]"
parse_options "$@"
[[ -n $corpus && -n ${annotation_options[*]-} ]] || die "give --corpus VIDEOS and --annotations [NAME=]PATH"
gmm_components='64 128 256' gmm_passes='1 3'
[[ -z $quick ]] || gmm_components='4 8' gmm_passes=1
[[ $concepts,$contexts,$windows,$depths,$widths,${components:-1} =~ ^[1-9][0-9]*(,[1-9][0-9]*)*$ ]] ||
  die "--concepts, --components, --contexts, --windows, --depths and --widths take whole numbers"
[[ -z $components ]] || gmm_components=${components//,/ }

keep_best_concepts() {
  local dir=$exp/ranking/fold$fold
  features mfcc
  train_network "$dir" "sigmoid nn" "$feats"
  evaluate "$dir" nnet-forward "$feats" valid
  step 2 "$split-best" top-classes --count "$concepts" "$dir/valid.json" "$split" "$split-best"
  split=$split-best
}

prepare annotations
run_systems keep_best_concepts ${tables:+paper_tables}
report --paper hdnn
