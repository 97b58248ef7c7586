"""Every tag of a clip, and events that may overlap."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from aclib.backend.base import Backend
from aclib.core.arrays import Matrix, Samples
from aclib.core.events import Event
from aclib.inference.options import Aim, DetectionOptions
from aclib.inference.prediction import NO_TAG, Prediction, ranked
from aclib.inference.rules.each_class.decisions import decisions_of
from aclib.inference.rules.each_class.events import Contours, EventFinder
from aclib.inference.rules.levels import AUDIBLE, SHARP_LEVEL, BesideLevels, FramesWithLevels
from aclib.inference.rules.rule import DecisionRule, HeldOut, finite
from aclib.io.records import StepRecord
from aclib.steps.chain import Chain
from aclib.steps.history import Decision
from aclib.steps.streaming import joined

if TYPE_CHECKING:
    from aclib.corpus.selection import Selection
    from aclib.io.archive import Archive

SILENT_LOG = -100.0


class EachClass(DecisionRule):
    calibrates_on_validation = True

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
        return decisions_of(self.history, len(self.classes))

    def posteriors(self, evidence: Matrix) -> Matrix:
        return np.exp(evidence[:, : len(self.classes)])

    def classify(self, samples: Iterable[Samples]) -> Prediction:
        """A class's probability is its highest in the clip, and it is a tag if that reaches the class's threshold."""
        thresholds = np.array([decision.tag_threshold for decision in self.decisions])
        peaks, familiarities = np.zeros(len(self.classes)), np.zeros(len(self.classes))
        is_tag = np.zeros(len(self.classes), bool)
        for contours in self._contours(samples, self.decisions, silence=None, live=False):
            own, _, own_familiarities = contours.transpose(1, 0, 2)
            at_peak = own_familiarities[own.argmax(axis=0), np.arange(len(peaks))]
            familiarities = np.where(own.max(axis=0) > peaks, at_peak, familiarities)
            peaks = np.maximum(peaks, own.max(axis=0))
            is_tag |= ((own >= thresholds) & (own_familiarities >= self.least_familiarity)).any(axis=0)
        probabilities = ranked(self.classes, peaks)
        tags = tuple(label for label in probabilities if is_tag[self.classes.index(label)])
        if not tags:
            return Prediction(NO_TAG, 0.0, probabilities, float(familiarities[peaks.argmax()]), known=False, tags=())
        familiarity = float(familiarities[self.classes.index(tags[0])])
        return Prediction(tags[0], probabilities[tags[0]], probabilities, familiarity, known=True, tags=tags)

    def detect(self, samples: Iterable[Samples], options: DetectionOptions, name: str, live: bool) -> Iterator[Event]:
        finder, audio = self._finder(options), _Counted(samples, self.front_end.sample_rate)
        return audio.cut(finder.events(self._contours(audio, finder.decisions, options.silence, live)))

    def timeline(self, samples: Iterable[Samples], options: DetectionOptions) -> tuple[Matrix, list[Event]]:
        finder, audio = self._finder(options), _Counted(samples, self.front_end.sample_rate)
        contours = joined(self._contours(audio, finder.decisions, options.silence, live=False))
        return contours[:, 0].copy(), sorted(audio.cut(finder.events([contours])))

    def onnx_metadata(self) -> dict[str, str]:
        return {
            "thresholds": json.dumps([decision.threshold for decision in self.decisions]),
            "decisions": json.dumps([asdict(decision) for decision in self.decisions]),
        }

    @classmethod
    def select(cls, archive: "Archive", labels_path: str, classes: tuple[str, ...]) -> "Selection":
        from aclib.corpus.stretch_archive import select_stretches

        return select_stretches(archive, Chain(), labels_path, classes)

    @classmethod
    def calibrated(cls, record: StepRecord, folds: Sequence[HeldOut], backend: Backend, aim: Aim) -> StepRecord:
        from aclib.inference.rules.each_class.calibration import calibrated

        return calibrated(record, folds, backend, aim)

    def _finder(self, options: DetectionOptions) -> EventFinder:
        given = {"threshold": options.threshold, "smoothing": options.smoothing, "min_gap": options.min_gap}
        changes = {name: value for name, value in given.items() if value is not None}
        return EventFinder(
            self.classes,
            [replace(decision, **changes) for decision in self.decisions],
            self.least_familiarity if options.familiarity is None else options.familiarity,
            self.start_time,
            self.frame_shift,
            options.min_duration or 0,
            options.onsets,
        )

    def _contours(
        self, samples: Iterable[Samples], decisions: Sequence[Decision], silence: float | None, live: bool
    ) -> Iterator[Matrix]:
        if silence is None:  # the network itself knows silence and hiss
            evidence = self.chain.stream(self.front_end.stream(samples, live), live)
        else:
            evidence = self._evidence_above(samples, silence, live)
        return Contours(decisions, self.frame_shift).stream(map(finite, evidence), live)

    def _evidence_above(self, samples: Iterable[Samples], silence: float, live: bool) -> Iterator[Matrix]:
        blocks = FramesWithLevels(self.front_end, silence).stream(samples, live)
        for step in self.chain.steps:
            blocks = BesideLevels(step).stream(blocks, live)
        for rows in blocks:
            yield np.where(rows[:, [AUDIBLE]], rows[:, :SHARP_LEVEL], SILENT_LOG) if len(rows) else rows


class _Counted:
    """Blocks of samples that know how far they have been read."""

    def __init__(self, blocks: Iterable[Samples], rate: int) -> None:
        self._blocks = blocks
        self._rate = rate
        self._count = 0

    def __iter__(self) -> Iterator[Samples]:
        for block in self._blocks:
            self._count += len(block)
            yield block

    def cut(self, events: Iterable[Event]) -> Iterator[Event]:
        """End events within the audio, which the last row of scores may reach past."""
        for event in events:
            heard = 1000 * self._count // self._rate / 1000
            if event.offset <= heard or event.offset == np.inf:
                yield event
            elif event.onset < heard:
                yield replace(event, offset=heard)
