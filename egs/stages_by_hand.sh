#!/usr/bin/env bash
# A small hierarchical DNN, stage by stage, on synthetic sounds. Usage: egs/stages_by_hand.sh [WORK_DIR]
set -euo pipefail
PATH=$(cd "$(dirname "$0")/../bin" && pwd):$PATH
work=${1:-exp/by-hand}
mkdir -p "$work"
cd "$work"

aclib make-demo-corpus --clips 20 --seconds 1 sounds
prepare-data folders sounds data
split-data data split
extract-feats data mfcc.h5

splice-dct mfcc.h5 spliced.h5
rbm-pretrain --hidden 128,128 --batch-size 128 --keys split/train/utt2label spliced.h5 rbm.mdl
nnet-train --init rbm.mdl --valid split/valid/utt2label spliced.h5 split/train/utt2label dnn.mdl

nnet-forward dnn.mdl spliced.h5 - | sparse-splice - sparse.h5
nnet-train --hidden 64,64 --valid split/valid/utt2label sparse.h5 split/train/utt2label hdnn.mdl

# The model holds every step, so it takes the MFCCs, or the audio itself.
nnet-forward hdnn.mdl mfcc.h5 - | score - split/test/utt2label
classify hdnn.mdl sounds/siren/001.wav
