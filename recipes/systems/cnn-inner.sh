# The CNN, regularised by inner products with the class centroids.
# shellcheck shell=bash disable=SC2154
features logmel
train_network "$dir" "cnn cnn-inner" "$feats"
evaluate "$dir" nnet-forward "$feats"
