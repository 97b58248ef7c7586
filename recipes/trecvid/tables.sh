# Tables 1 to 3 and Figure 2 of the hierarchical DNN paper. A cell is named by its settings, so tables share runs.
# shellcheck shell=bash disable=SC2154

LONGEST_GMM_CONTEXT=17

# layers DEPTH WIDTH: prints the value of --hidden. A quick run has a 25th of the units.
layers() {
  local width=$2 list='' layer
  [[ -z $quick ]] || width=$(((width + 24) / 25))
  for ((layer = 0; layer < $1; layer++)); do list+=,$width; done
  echo "${list#,}"
}

# network_cell CONTEXT DCT DEPTH WIDTH [RBM_MODEL]
network_cell() {
  local name=context$1-dct$2-$3x$4-random options=(--context "$1" --dct "$2")
  [[ -z ${5-} ]] || name=${name%random}rbm options=(--init "$5")
  case $name in
    context9-dct0-1x1000-random) share_cell "$name" nn ;;
    context49-dct33-3x2000-rbm) share_cell "$name" dnn ;;
    *)
      train_network "$exp/cells/$name/fold$fold" sigmoid "$feats" "${options[@]}" --hidden "$(layers "$3" "$4")"
      evaluate "$exp/cells/$name/fold$fold" nnet-forward "$feats"
      ;;
  esac
}

gmm_cell() {
  if (($1 == 5)); then
    share_cell gmm-context5 gmm
  else
    train_gmms "$exp/cells/gmm-context$1/fold$fold" "$feats" --context "$1"
    evaluate "$exp/cells/gmm-context$1/fold$fold" gmm-llr "$feats"
  fi
}

size_table() {
  local width depth stack deepest
  deepest=$(tr , '\n' <<<"$depths" | sort -n | tail -n 1)
  for width in ${widths//,/ }; do
    for depth in ${depths//,/ }; do
      # The lower layers of a stack of RBMs serve every shallower network.
      if ((width == 2000 && depth <= 3)); then
        build dnn
        stack=$exp/dnn/fold$fold
      else
        stack=$exp/cells/rbms$width/fold$fold
        pretrain_rbms "$stack" rbm --hidden "$(layers "$deepest" "$width")"
      fi
      spawn network_cell 49 33 "$depth" "$width"
      spawn network_cell 49 33 "$depth" "$width" "$stack/rbm.mdl"
    done
  done
}

paper_tables() {
  local frames system
  for system in gmm-deltas gmm nn; do spawn build "$system"; done
  features mfcc
  for frames in ${contexts//,/ }; do
    spawn network_cell "$frames" 0 1 1000
    if ((frames <= LONGEST_GMM_CONTEXT)); then spawn gmm_cell "$frames"; fi
  done
  for frames in ${windows//,/ }; do
    spawn network_cell "$frames" 0 1 1000
    spawn network_cell "$frames" 33 1 1000
  done
  size_table
}
