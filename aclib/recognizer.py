"""A whole model, from audio to classes: what `classify` runs and `aclib.load` returns."""

import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from aclib.backend.base import Backend
from aclib.chain import Chain
from aclib.errors import AclibError, concerning
from aclib.features.frontend import FrontEnd
from aclib.io.audio import convert_audio, read_audio
from aclib.io.model import Model
from aclib.io.records import Matrix, Utterance
from aclib.pipeline import build_steps, check_recognizes_audio

# A file, `-` for one on standard input, or samples: one channel, or samples x channels.
Audio = str | os.PathLike[str] | np.ndarray


@dataclass(frozen=True)
class Prediction:
    label: str
    probability: float
    probabilities: dict[str, float]  # of every class, the likeliest first


class Recognizer:
    """Every method takes a file, or an array with its `rate`. It is not safe for two threads at once."""

    def __init__(self, model: Model, backend: Backend) -> None:
        check_recognizes_audio(model)
        self._model, self._backend = model, backend
        with concerning(model.path):
            front_end, *self._steps = build_steps(
                [*model.steps[:-1], model.last.with_options(output="log-posteriors")], backend
            )
        assert isinstance(front_end, FrontEnd)
        self._front_end = front_end
        self.classes: tuple[str, ...] = tuple(model.last.options["classes"])
        self.sample_rate, self.frame_shift = front_end.sample_rate, front_end.frame_shift

    def classify(self, audio: Audio, rate: int | None = None) -> Prediction:
        """The softmax of the mean log scores. With frame steps only, memory does not grow with the recording."""
        total, count = np.zeros(len(self.classes)), 0
        for block in self._run(Chain(self._steps), audio, rate):
            total += block.sum(axis=0, dtype=np.float64)
            count += len(block)
        shares = _softmax(total / count)
        ranked = {self.classes[index]: float(shares[index]) for index in np.argsort(-total, kind="stable")}
        return Prediction(*next(iter(ranked.items())), ranked)

    def posteriors(self, audio: Audio, rate: int | None = None) -> Matrix:
        """Frames x classes; a CNN gives one row for the clip."""
        return np.concatenate([_softmax(block) for block in self._run(Chain(self._steps), audio, rate)])

    def embed(self, audio: Audio, rate: int | None = None) -> Matrix:
        """The last hidden layer, by frame; a CNN gives one row for the clip."""
        return np.concatenate(list(self._run(self._embedding_chain, audio, rate)))

    @cached_property
    def _embedding_chain(self) -> Chain:
        from aclib.nnet.steps import NETWORK_KINDS, with_output

        if self._model.last.kind not in NETWORK_KINDS:
            raise AclibError(f"{self._model.path}: only a network has embeddings")
        return Chain([*self._steps[:-1], *build_steps([with_output(self._model.last, "embeddings")], self._backend)])

    def _run(self, chain: Chain, audio: Audio, rate: int | None) -> Iterator[Matrix]:
        with nullcontext() if isinstance(audio, np.ndarray) else concerning(audio):
            frames = self._front_end.stream(self._samples(audio, rate))
            if chain.context is None:
                frames = iter([chain.frames_of(Utterance("", np.concatenate(list(frames)), ""))])
            else:
                frames = chain.stream(frames)
            for block in frames:
                if not np.isfinite(block).all():
                    raise AclibError("the model's scores for it are not finite")
                yield block

    def _samples(self, audio: Audio, rate: int | None) -> Iterable[Matrix]:
        if isinstance(audio, np.ndarray):
            if rate is None:
                raise AclibError("an array of samples needs its rate")
            return convert_audio(audio, rate, self.sample_rate)
        if rate is not None:
            raise AclibError("a file knows its own rate")
        return read_audio("-" if audio == "-" else Path(audio), self.sample_rate)


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
