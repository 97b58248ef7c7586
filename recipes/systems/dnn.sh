# The deep network: a DCT over 49 frames into three layers that start as RBMs.
# shellcheck shell=bash disable=SC2154
features mfcc
pretrain_rbms "$dir" rbm
train_network "$dir" "sigmoid dnn" "$feats" --init "$dir/rbm.mdl"
evaluate "$dir" nnet-forward "$feats"
