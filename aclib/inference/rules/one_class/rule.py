"""One label for a clip, and one event at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from aclib.backend.base import Backend
from aclib.core.arrays import Matrix, Samples
from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.events import Event
from aclib.core.progress import log
from aclib.core.targets import class_name, is_background
from aclib.inference.options import Aim, DetectionOptions
from aclib.inference.prediction import Prediction, ranked
from aclib.inference.rules.levels import AUDIBLE
from aclib.inference.rules.one_class.events import EventFinder
from aclib.inference.rules.one_class.evidence import Evidence
from aclib.inference.rules.rule import DecisionRule, HeldOut, finite
from aclib.io.records import StepRecord
from aclib.steps.chain import Chain
from aclib.steps.classifier import Classifier
from aclib.steps.streaming import joined

if TYPE_CHECKING:
    from aclib.corpus.selection import Selection
    from aclib.io.archive import Archive

THRESHOLD, MIN_DURATION, MIN_GAP = 0.5, 0.05, 0.5
LONGEST_SMOOTHING_SECONDS = 1.0
DIGITAL_SILENCE_DB = -150


class OneClass(DecisionRule):
    def posteriors(self, evidence: Matrix) -> Matrix:
        return _softmax(evidence[:, : len(self.classes)])

    def classify(self, samples: Iterable[Samples]) -> Prediction:
        """The softmax of the mean log scores. With frame steps only, memory does not grow with the recording."""
        scores, familiarities = np.split(self._mean_evidence(samples), 2)
        probabilities = ranked(self.classes, _softmax(scores))
        label = self.classes[scores.argmax()]
        familiarity = float(familiarities[scores.argmax()])
        return Prediction(
            label, probabilities[label], probabilities, familiarity, familiarity >= self.least_familiarity
        )

    def detect(self, samples: Iterable[Samples], options: DetectionOptions, name: str, live: bool) -> Iterator[Event]:
        """A file goes the way of a live stream, so that both give the same bits."""
        if options.onsets:
            raise AclibError("only a sed model announces onsets; others know an onset only once the event has ended")
        evidence, finder = self.detector(options)
        yield from finder.events(evidence.rows(samples))
        if finder.loudest > DIGITAL_SILENCE_DB and not finder.heard_any:
            log.warning(
                "%s: all of it counts as silence; its level peaks at %.0f dB; see --silence", name, finder.loudest
            )

    def timeline(self, samples: Iterable[Samples], options: DetectionOptions) -> tuple[Matrix, list[Event]]:
        evidence, finder = self.detector(options)
        rows = joined(evidence.rows(samples))
        return self.posteriors(rows) * rows[:, [AUDIBLE]], list(finder.events([rows]))

    @classmethod
    def select(cls, archive: "Archive", labels_path: str, classes: tuple[str, ...]) -> "Selection":
        from aclib.corpus.labels import read_labels
        from aclib.corpus.selection import Selection

        labels = read_labels(labels_path)
        known = tuple(map(class_name, classes))
        # A test part may hold a class that was too rare to be trained.
        usable = {key: label for key, label in labels.items() if class_name(label) in known}
        if usable and (unknown := sorted(set(labels.values()) - set(usable.values()))):
            log.warning("%s: leaving out the classes that the model does not know: %s", labels_path, name_some(unknown))
        with concerning(labels_path):
            return Selection.of(archive, Chain(), usable or labels, known)

    @classmethod
    def calibrated(cls, record: StepRecord, folds: Sequence[HeldOut], backend: Backend, aim: Aim) -> StepRecord:
        from aclib.inference.rules.one_class.calibration import calibrated, held_out_answers

        if aim != Aim():
            raise AclibError("only a sed model can be calibrated for a precision or a false-alarm rate")
        return calibrated(record, [answer for fold in folds for answer in held_out_answers(fold, backend)])

    def detector(self, options: DetectionOptions) -> tuple[Evidence, EventFinder]:
        typical_frames = max(1, self.history.median_frames)
        options = options.or_else(
            threshold=THRESHOLD,
            familiarity=self.least_familiarity,
            smoothing=min(LONGEST_SMOOTHING_SECONDS, typical_frames * self.front_end.frame_shift / 2),
            min_duration=MIN_DURATION,
            min_gap=MIN_GAP,
        )
        trained_lengths = (step.clip_frames for step in self.chain.steps if isinstance(step, Classifier))
        clip_frames = next(filter(None, trained_lengths), typical_frames)
        gates_hiss = options.silence is None and not any(map(is_background, self.classes))
        evidence = Evidence(
            self.front_end, self.chain, clip_frames, options.smoothing or 0, options.silence, gates_hiss
        )
        return evidence, EventFinder(self.classes, options, evidence.frame_shift, evidence.first_centre, evidence.blur)

    def _mean_evidence(self, samples: Iterable[Samples]) -> np.ndarray:
        stride = self.chain.stride
        waiting = np.zeros(0)  # the weights of the frames whose scores are still to come

        def frames() -> Iterator[Matrix]:
            nonlocal waiting
            for block in self.front_end.stream(samples):
                waiting = np.concatenate([waiting, self.chain.steps[0].frame_weights(block)])
                yield block

        total, total_weight = np.zeros(2 * len(self.classes)), 0.0
        for rows in self.chain.stream(frames()):
            weights = waiting[: len(rows) * stride : stride]
            waiting = waiting[len(rows) * stride :]
            total += weights @ finite(rows)
            total_weight += weights.sum()
        return total / total_weight


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
