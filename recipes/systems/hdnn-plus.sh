# The best frame-level system: a second network on statistics of posteriors that the first one has not fitted.
# shellcheck shell=bash disable=SC2154
features logmel-frames logmel
relative=$exp/feats/logmel-relative.h5
step 1 "$relative" normalize-level "$feats" "$relative"
train_on_everything "$dir/first" hdnn-plus-first "$relative"
# Softened posteriors keep the order of the unlikely classes, which the second network can use.
step 2 "$dir/first-net.h5" cross-forward --temperature 3 "$dir/first/final.mdl" "$relative" "$everything" "$dir/first-net.h5"
train_on_everything "$dir" hdnn-plus "$dir/first-net.h5"
evaluate "$dir" nnet-forward "$feats"
