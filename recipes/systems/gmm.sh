# The GMM baseline on five frames: class models adapted from a UBM.
# shellcheck shell=bash disable=SC2154
features mfcc
train_gmms "$dir" "$feats" --context 5
evaluate "$dir" gmm-llr "$feats"
