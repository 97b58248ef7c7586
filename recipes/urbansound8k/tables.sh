# Table 1 and Figures 4 and 5 of the centroid-distance paper, on the current fold.
# shellcheck shell=bash disable=SC2154

# cell NAME [OPTION...]
cell() {
  local dir=$exp/cells/$1/fold$fold system=''
  case $1 in
    baseline) system=cnn ;;
    l2-0.005 | inner-0.005) system=cnn-${1%-*} ;;
  esac
  if [[ -n $system ]]; then
    share_cell "$1" "$system"
    dir=$exp/$system/fold$fold
  else
    train_network "$dir" cnn "$feats" "${@:2}"
    evaluate "$dir" nnet-forward "$feats"
  fi
  evaluate "$dir" nnet-forward "$feats" valid
}

# embed MODEL OUT: the training clips, which the paper's figures show.
embed() { step 3 "$2" nnet-forward --output embeddings --keys "$split/train/utt2label" "$1" "$feats" "$2"; }

paper_figures() {
  local dir=$exp/figures/fold$fold labels=$split/train/utt2label name
  train_network "$dir/centre" cnn "$feats" --embedding 2 --centroid-loss centre --centroid-weight 0.01
  train_network "$dir/l2" cnn "$feats" --embedding 2 --centroid-loss l2 --centroid-weight 0.01
  train_network "$dir/baseline" cnn "$feats" --embedding 2
  for name in centre l2 baseline; do embed "$dir/$name/final.mdl" "$dir/$name.h5"; done
  step 3 "$dir/figure4.png" plot embeddings \
    --title "(a) intra-class centre loss" --title "(b) centroid-distance softmax loss" --title "(c) baseline" \
    "$dir/centre.h5" "$dir/l2.h5" "$dir/baseline.h5" "$labels" "$dir/figure4.png"
  embed "$exp/cnn-l2/fold$fold/final.mdl" "$dir/cnn-l2.h5"
  step 3 "$dir/figure5.png" plot distances "$dir/cnn-l2.h5" "$labels" "$dir/figure5.png"
}

paper_tables() {
  local metric weight
  features logmel
  spawn cell baseline
  for metric in l2 inner; do
    spawn cell "$metric-only" --centroid-loss "$metric" --centroids-only
    for weight in 0.1 0.01 0.005 0.001 0.0001; do
      spawn cell "$metric-$weight" --centroid-loss "$metric" --centroid-weight "$weight"
    done
  done
  gather
  if [[ $fold == "${fold_list[0]}" ]]; then paper_figures; fi
}
