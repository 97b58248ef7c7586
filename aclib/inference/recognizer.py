"""A whole model, from audio to classes: what `classify` and `detect` run, and `aclib.load` returns."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from aclib.backend.base import Backend
from aclib.backend.cpu.workers import one_blas_thread
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, concerning
from aclib.core.events import Event
from aclib.core.progress import log
from aclib.inference.calibration import rejection_threshold
from aclib.inference.detection.events import EventFinder
from aclib.inference.detection.evidence import LEVEL, Evidence
from aclib.inference.detection.options import DetectionOptions
from aclib.io.audio import convert_audio, follow_audio, read_audio
from aclib.io.audio.live import Pcm
from aclib.io.model import Model
from aclib.io.records import EVIDENCE, Utterance
from aclib.steps.chain import Chain
from aclib.steps.pipeline import build_steps, check_has_classes, front_end_of

# A file, `-` for one on standard input, or samples: one channel, or samples x channels.
Audio = str | os.PathLike[str] | np.ndarray
DIGITAL_SILENCE = -150  # dB


@dataclass(frozen=True)
class Prediction:
    label: str
    probability: float
    probabilities: dict[str, float]  # of every class, the likeliest first
    familiarity: float  # how like the label's training data the sound is
    known: bool  # whether that reaches the model's rejection threshold


class Recognizer:
    """Every method takes a file, or an array with its `rate`. It is not safe for two threads at once."""

    def __init__(self, model: Model, backend: Backend) -> None:
        self._model, self._backend = model, backend
        self._front_end = front_end = front_end_of(model)
        check_has_classes(model)
        with concerning(model.path):
            self._steps = build_steps([*model.steps[1:-1], model.last.with_options(output=EVIDENCE)], backend)
        self.classes: tuple[str, ...] = tuple(model.last.options["classes"])
        self.sample_rate, self.frame_shift = front_end.sample_rate, front_end.frame_shift
        self.rejection_threshold = rejection_threshold(model.last)

    def classify(self, audio: Audio, rate: int | None = None) -> Prediction:
        """The softmax of the mean log scores. With frame steps only, memory does not grow with the recording."""
        total, count = np.zeros(2 * len(self.classes)), 0
        for block in self._run(Chain(self._steps), audio, rate):
            total += block.sum(axis=0, dtype=np.float64)
            count += len(block)
        scores, familiarities = np.split(total / count, 2)
        shares, familiarity = _softmax(scores), float(familiarities[scores.argmax()])
        ranked = {self.classes[index]: float(shares[index]) for index in np.argsort(-scores, kind="stable")}
        return Prediction(*next(iter(ranked.items())), ranked, familiarity, familiarity >= self.rejection_threshold)

    def detect(self, audio: Audio, rate: int | None = None, **options: Any) -> list[Event]:
        """Timed events. The options are the fields of `DetectionOptions`."""
        with _working_on(audio):
            return list(self._events(self._samples(audio, rate), DetectionOptions(**options), audio))

    def follow(
        self, descriptor: int, options: DetectionOptions | None = None, raw: Pcm | None = None
    ) -> Iterator[Event]:
        """The events of a live stream, each as it ends."""
        with concerning("-"):
            yield from self._events(follow_audio(descriptor, self.sample_rate, raw), options or DetectionOptions(), "-")

    def timeline(self, audio: Audio, rate: int | None = None, **options: Any) -> tuple[Matrix, list[Event]]:
        """The smoothed posteriors behind `detect` (frames x classes, zero in silence), and its events."""
        wanted = DetectionOptions(**options)
        evidence, finder = self._detector(wanted)
        with _working_on(audio):
            if not (blocks := list(filter(len, evidence.rows(self._samples(audio, rate))))):
                raise AclibError("the audio is shorter than one frame")
        rows = np.concatenate(blocks)
        return _softmax(rows[:, : len(self.classes)]) * (rows[:, [LEVEL]] > wanted.silence), list(finder.events([rows]))

    def posteriors(self, audio: Audio, rate: int | None = None) -> Matrix:
        """Frames x classes; a CNN gives one row for the clip."""
        blocks = self._run(Chain(self._steps), audio, rate)
        return np.concatenate([_softmax(block[:, : len(self.classes)]) for block in blocks])

    def embed(self, audio: Audio, rate: int | None = None) -> Matrix:
        """The last hidden layer, by frame; a CNN gives one row for the clip."""
        return np.concatenate(list(self._run(self._embedding_chain, audio, rate)))

    @cached_property
    def _embedding_chain(self) -> Chain:
        from aclib.nnet.steps import NETWORK_KINDS, with_output

        if self._model.last.kind not in NETWORK_KINDS:
            raise AclibError(f"{self._model.path}: only a network has embeddings")
        return Chain([*self._steps[:-1], *build_steps([with_output(self._model.last, "embeddings")], self._backend)])

    def _detector(self, options: DetectionOptions) -> tuple[Evidence, EventFinder]:
        if options.familiarity is None:
            options = replace(options, familiarity=self.rejection_threshold)
        evidence = Evidence(self._front_end, self._steps, options.smoothing, options.silence)
        finder = EventFinder(self.classes, options, self.frame_shift, self._front_end.first_centre, evidence.blur)
        return evidence, finder

    def _events(self, samples: Iterable[Matrix], options: DetectionOptions, audio: Audio) -> Iterator[Event]:
        evidence, finder = self._detector(options)
        yield from finder.events(evidence.rows(samples))
        if DIGITAL_SILENCE < finder.loudest <= options.silence:
            name = "the array" if isinstance(audio, np.ndarray) else audio
            log.warning(
                "%s: all of it counts as silence, as its level peaks at %.0f dB; see --silence", name, finder.loudest
            )

    def _run(self, chain: Chain, audio: Audio, rate: int | None) -> Iterator[Matrix]:
        with _working_on(audio):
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


@contextmanager
def _working_on(audio: Audio) -> Iterator[None]:
    with one_blas_thread(), nullcontext() if isinstance(audio, np.ndarray) else concerning(audio):
        yield


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
