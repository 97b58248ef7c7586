"""A whole model, from audio to classes: what `classify` and `detect` run, and `aclib.load` returns."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from aclib.backend.base import Backend
from aclib.backend.cpu.workers import one_blas_thread
from aclib.core.arrays import Matrix, Samples
from aclib.core.errors import AclibError, concerning
from aclib.core.events import Event
from aclib.features.bandwidth import check_bandwidth
from aclib.features.frontend import front_end_of
from aclib.inference.options import DetectionOptions
from aclib.inference.prediction import Prediction
from aclib.inference.rules.rule import RULES, classifier_of, evidence_chain, finite
from aclib.io.audio import convert_audio, follow_audio, read_audio
from aclib.io.audio.live import Pcm
from aclib.io.model import Model
from aclib.steps.chain import Chain
from aclib.steps.registry import build_steps

# A file, `-` for one on standard input, or samples: one channel, or samples x channels.
Audio = str | os.PathLike[str] | np.ndarray

SILENT_SWING = 4 / 32768  # from the lowest sample to the highest: no more than the dither of a 16-bit file
LOUDEST_FLOAT = 16  # a mix may overshoot 1, but floats beyond this are on the scale of some integer type


class Recognizer:
    """Every method takes a file, or an array with its `rate`. It is not safe for two threads at once."""

    def __init__(self, model: Model, backend: Backend) -> None:
        self._model = model
        self._backend = backend
        self._front_end = front_end_of(model)
        model.check_has_classes()
        chain = evidence_chain(model.path, model.steps[1:], backend)
        self.rule = RULES[classifier_of(chain).decision_rule](self._front_end, chain)
        self.classes = model.classes
        self.sample_rate = self._front_end.sample_rate
        self.frame_shift = self.rule.frame_shift
        self.rejection_threshold = self.rule.least_familiarity

    def classify(self, audio: Audio, rate: int | None = None) -> Prediction:
        """Name the sound in a clip. Silence gets no class."""
        lowest, highest = np.inf, -np.inf

        def measured(blocks: Iterable[Samples]) -> Iterator[Samples]:
            nonlocal lowest, highest
            for block in blocks:
                if highest - lowest <= SILENT_SWING:
                    lowest, highest = block.min(initial=lowest), block.max(initial=highest)
                yield block

        with _working_on(audio):
            prediction = self.rule.classify(measured(self._samples(audio, rate)))
        return prediction if highest - lowest > SILENT_SWING else prediction.silenced()

    def detect(self, audio: Audio, rate: int | None = None, **options: Any) -> list[Event]:
        """Find timed events. The options are the fields of `DetectionOptions`."""
        wanted = _detection_options(options)
        with _working_on(audio):
            return sorted(self.rule.detect(self._samples(audio, rate), wanted, _name_of(audio), live=False))

    def follow(
        self, descriptor: int, options: DetectionOptions | None = None, raw: Pcm | None = None
    ) -> Iterator[Event]:
        """Yield the events of a live stream, each as it ends."""
        with concerning("-"):
            samples = check_bandwidth(follow_audio(descriptor, self.sample_rate, raw), self._front_end, "-")
            yield from self.rule.detect(samples, options or DetectionOptions(), "-", live=True)

    def timeline(self, audio: Audio, rate: int | None = None, **options: Any) -> tuple[Matrix, list[Event]]:
        """Return the smoothed posteriors behind `detect`, `(frames, classes)` and zero in silence, and its events."""
        wanted = _detection_options(options)
        with _working_on(audio):
            return self.rule.timeline(self._samples(audio, rate), wanted)

    def posteriors(self, audio: Audio, rate: int | None = None) -> Matrix:
        """Return each class's probability: `(frames, classes)`. A CNN gives one row for the clip."""
        return self.rule.posteriors(self._outputs(self.rule.chain, audio, rate))

    def embed(self, audio: Audio, rate: int | None = None) -> Matrix:
        """Return the last hidden layer, with the same rows as `posteriors`."""
        return self._outputs(self._embedding_chain, audio, rate)

    @cached_property
    def _embedding_chain(self) -> Chain:
        from aclib.nnet.step import NetworkStep, with_output

        if self._model.last.kind != NetworkStep.kind:
            raise AclibError(f"{self._model.path}: only a network has embeddings")
        last = build_steps([with_output(self._model.last, "embeddings")], self._backend)
        return Chain([*self.rule.chain.steps[:-1], *last])

    def _outputs(self, chain: Chain, audio: Audio, rate: int | None) -> Matrix:
        with _working_on(audio):
            return finite(np.concatenate(list(chain.stream(self._front_end.stream(self._samples(audio, rate))))))

    def _samples(self, audio: Audio, rate: int | None) -> Iterable[Samples]:
        if isinstance(audio, np.ndarray):
            if rate is None:
                raise AclibError("an array of samples needs its rate")
            _check_scale(audio)
            blocks = convert_audio(audio, rate, self.sample_rate)
        elif rate is not None:
            raise AclibError("a file knows its own rate")
        else:
            blocks = read_audio("-" if audio == "-" else Path(audio), self.sample_rate)
        return check_bandwidth(blocks, self._front_end, _name_of(audio))


@contextmanager
def _working_on(audio: Audio) -> Iterator[None]:
    if not isinstance(audio, str | os.PathLike | np.ndarray):
        raise AclibError(f"audio is one path or one NumPy array, not a {type(audio).__name__}")
    with one_blas_thread(), nullcontext() if isinstance(audio, np.ndarray) else concerning(audio):
        yield


def _name_of(audio: Audio) -> str:
    return "the array" if isinstance(audio, np.ndarray) else os.fspath(audio)


def _check_scale(samples: np.ndarray) -> None:
    """Refuse floats that were made from integers without dividing them."""
    if samples.dtype.kind != "f":
        return
    peak = max(-samples.min(initial=0), samples.max(initial=0))
    if LOUDEST_FLOAT < peak < np.inf or (1 < peak < np.inf and np.array_equal(samples, np.rint(samples))):
        raise AclibError(
            f"the samples reach {peak:g}, but floats must lie within -1 to 1; "
            "divide them by their full scale (32768 for 16 bits), or pass the integers"
        )


def _detection_options(options: dict[str, Any]) -> DetectionOptions:
    names = [field.name for field in fields(DetectionOptions)]
    if unknown := [name for name in options if name not in names]:
        raise AclibError(f"there is no option {unknown[0]}; the options are {', '.join(names)}")
    if options.get("onsets"):
        raise AclibError("onsets are announced only in a live stream")
    return DetectionOptions(**options)
