# The shallow baseline: nine frames into one hidden layer.
# shellcheck shell=bash disable=SC2154
features mfcc
train_network "$dir" "sigmoid nn" "$feats"
evaluate "$dir" nnet-forward "$feats"
