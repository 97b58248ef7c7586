"""The functions that `import aclib` offers."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from aclib.backend import inference_backend
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.inference.recognizer import Recognizer
from aclib.io.model import read_model
from aclib.io.records import DEFAULT_FRAME_SHIFT, Header, Utterance
from aclib.io.tables import read_table, write_table


def load(path: str | os.PathLike[str], device: str = "auto", threads: int | None = None) -> Recognizer:
    return Recognizer(read_model(os.fspath(path)), inference_backend(device, threads))


def read_archive(specifier: str | os.PathLike[str]) -> dict[str, Matrix]:
    """Every key's frames, from anything that a stage takes as IN."""
    return {utterance.key: utterance.frames for utterance in read_table(os.fspath(specifier)).utterances}


def write_archive(
    specifier: str | os.PathLike[str],
    matrices: Mapping[str, ArrayLike],
    frame_shift: float = DEFAULT_FRAME_SHIFT,
    columns: Sequence[str] = (),
    sources: Mapping[str, str] | None = None,
) -> None:
    """Write outside features to anything that a stage takes as OUT. Without `sources`, each key is its own."""
    utterances = [
        Utterance(key, np.asarray(frames, np.float32), sources[key] if sources else key)
        for key, frames in matrices.items()
    ]
    if not utterances or any(
        len(utterance.padded.shape) != 2 or 0 in utterance.padded.shape for utterance in utterances
    ):
        raise AclibError("an archive needs at least one key, each with a matrix of frames x values")
    width = utterances[0].padded.shape[1]
    if len(columns) not in (0, width) or not frame_shift > 0:
        raise AclibError(f"give a positive frame shift, and names for all {width} columns or none")
    write_table(os.fspath(specifier), Header(width, frame_shift, tuple(columns)), utterances)
