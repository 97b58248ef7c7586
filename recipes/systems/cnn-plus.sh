# The deeper CNN with augmentation. Its schedule is fixed, so it also learns from the validation fold.
# shellcheck shell=bash disable=SC2154
features logmel-plus logmel
train_on_everything "$dir" cnn-plus "$feats"
evaluate "$dir" nnet-forward "$feats"
