# The CNN, regularised by Euclidean distances to the class centroids.
# shellcheck shell=bash disable=SC2154
features logmel
train_network "$dir" "cnn cnn-l2" "$feats"
evaluate "$dir" nnet-forward "$feats"
