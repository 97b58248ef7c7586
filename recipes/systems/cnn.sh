# The CNN on log-mel spectra, with a softmax layer alone.
# shellcheck shell=bash disable=SC2154
features logmel
train_network "$dir" cnn "$feats"
evaluate "$dir" nnet-forward "$feats"
