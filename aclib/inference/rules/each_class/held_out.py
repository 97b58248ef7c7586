"""A detector's evidence for held-out stretches, and the figures that any setting would give on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aclib.backend.base import Backend
from aclib.core.arrays import Matrix
from aclib.core.events import Seconds
from aclib.core.progress import tracked
from aclib.corpus.datadir import Stretch
from aclib.inference.rules.each_class.decisions import Setting
from aclib.inference.rules.each_class.events import Contours, EventFinder
from aclib.inference.rules.rule import HeldOut
from aclib.scoring.detection import count_detections
from aclib.scoring.scores import DetectionCounts
from aclib.steps.streaming import joined

NEVER_LOG = -30.0  # for a class that a fold's model does not know
Counts = dict[str, DetectionCounts]


@dataclass(frozen=True)
class Heard:
    stretch: Stretch
    evidence: Matrix  # (rows, 2 * classes)
    start_time: Seconds  # of the first row
    frame_shift: Seconds


def hear(folds: Sequence[HeldOut], classes: Sequence[str], backend: Backend) -> list[Heard]:
    """Run each fold's model over its stretches, and put its columns in the order of `classes`."""
    heard: list[Heard] = []
    for fold in folds:
        data, chain = fold.data, fold.chain(backend)
        shift = data.archive.header.frame_shift
        own = {label: number for number, label in enumerate(fold.model.classes)}
        shared = np.array([(number, own[label]) for number, label in enumerate(classes) if label in own]).T
        for position, targets in tracked(
            zip(data.positions, data.targets, strict=True), "calibrating", len(data), "stretches"
        ):
            utterance = data.archive.whole(position)
            rows = chain.frames_of(utterance).reshape(-1, 2, len(own))
            evidence = np.full((len(rows), 2, len(classes)), NEVER_LOG, np.float32)
            evidence[..., shared[0]] = rows[..., shared[1]]
            offset = utterance.start + utterance.length * shift
            stretch = Stretch(str(len(heard)), utterance.source, utterance.start, offset, (), targets)
            heard.append(
                Heard(stretch, evidence.reshape(len(rows), -1), utterance.start - shift / 2, shift * chain.stride)
            )
    return heard


class Trials:
    """Tries settings on all classes at once. Each class's counts depend on its own setting alone."""

    def __init__(
        self, heard: Sequence[Heard], classes: Sequence[str], event_seconds: Sequence[Seconds], least_familiarity: float
    ) -> None:
        self.heard = heard
        self.classes = classes
        self.counts: dict[Setting, Counts] = {}  # of every setting that has been tried
        self._event_seconds = event_seconds
        self._least_familiarity = least_familiarity
        self._smoothed: tuple[float, list[Matrix]] | None = None

    def tried(self, setting: Setting) -> Counts:
        if setting not in self.counts:
            decisions = [setting.decision(seconds) for seconds in self._event_seconds]
            detections = {}
            for each, contours in zip(self.heard, self.contours(setting), strict=True):
                finder = EventFinder(
                    self.classes, decisions, self._least_familiarity, each.start_time, each.frame_shift
                )
                detections[each.stretch.recording] = list(finder.events([contours]))
            self.counts[setting] = count_detections([each.stretch for each in self.heard], detections, self.classes)
        return self.counts[setting]

    def contours(self, setting: Setting) -> list[Matrix]:
        """Return those of each stretch. Only the smoothing changes them, so the last ones are kept."""
        if self._smoothed is None or self._smoothed[0] != setting.smoothing_share:
            self._smoothed = None
            decisions = [setting.decision(seconds) for seconds in self._event_seconds]
            contours = [joined(Contours(decisions, each.frame_shift).stream([each.evidence])) for each in self.heard]
            self._smoothed = setting.smoothing_share, contours
        return self._smoothed[1]
