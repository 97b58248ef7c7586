# The hierarchical DNN: a second network on the first one's posteriors at five offsets.
# shellcheck shell=bash disable=SC2154
build dnn
features mfcc
step 2 "$dir/first-net.h5" nnet-forward "$(folder_of dnn)/final.mdl" "$feats" "$dir/first-net.h5"
train_network "$dir" "sigmoid hdnn" "$dir/first-net.h5"
evaluate "$dir" nnet-forward "$dir/first-net.h5"
