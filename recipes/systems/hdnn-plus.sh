# The best frame-level system: a second network on statistics of posteriors that the first one has not fitted.
# shellcheck shell=bash disable=SC2154
features logmel-frames logmel
train_on_everything "$dir/first" hdnn-plus-first "$feats"
# Softened posteriors keep the order of the unlikely classes, which the second network can use.
step 2 "$dir/first-net.h5" cross-forward --temperature 3 "$dir/first/final.mdl" "$feats" "$everything" "$dir/first-net.h5"
train_on_everything "$dir" hdnn-plus "$dir/first-net.h5"
evaluate "$dir" nnet-forward "$feats"
