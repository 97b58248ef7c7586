# The GMM baseline on MFCCs with their deltas and delta-deltas.
# shellcheck shell=bash disable=SC2154
features mfcc
step 1 "$exp/feats/deltas.h5" append-deltas "$feats" "$exp/feats/deltas.h5"
train_gmms "$dir" "$exp/feats/deltas.h5"
evaluate "$dir" gmm-llr "$feats"
