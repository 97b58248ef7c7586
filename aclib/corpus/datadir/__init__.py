"""Kaldi's data directory: recordings, the clips in them, and what is known of each."""

from aclib.corpus.datadir.contents import PARTS, Clip, DataDir, Examined, Span, check_span, fold_order, span_within
from aclib.corpus.datadir.reading import read_data_dir, read_wav_scp
from aclib.corpus.datadir.stretches import Stretch, stretches_of, targets_of_keys
from aclib.corpus.datadir.writing import write_data_dirs

__all__ = [
    "PARTS",
    "Clip",
    "DataDir",
    "Examined",
    "Span",
    "Stretch",
    "check_span",
    "fold_order",
    "read_data_dir",
    "read_wav_scp",
    "span_within",
    "stretches_of",
    "targets_of_keys",
    "write_data_dirs",
]
