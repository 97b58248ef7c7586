"""What every decision rule has, and the registry of rules. A head names the one that it needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from aclib.backend.base import Backend
from aclib.core.arrays import Matrix, Samples
from aclib.core.errors import AclibError, concerning
from aclib.core.events import Event
from aclib.core.registry import Registry
from aclib.features.frontend import FrontEnd
from aclib.inference.options import Aim, DetectionOptions
from aclib.inference.prediction import Prediction
from aclib.io.model import Model
from aclib.io.records import StepRecord
from aclib.steps.chain import Chain
from aclib.steps.classifier import EVIDENCE, Classifier
from aclib.steps.history import History
from aclib.steps.matching import missing_steps
from aclib.steps.registry import build_steps

if TYPE_CHECKING:
    from aclib.corpus.selection import Selection
    from aclib.io.archive import Archive


class HeldOut(NamedTuple):
    """A model, and data that it was not trained on."""

    model: Model
    data: "Selection"

    def chain(self, backend: Backend) -> Chain:
        """Return the steps from the data's features to evidence, without any earlier calibration's temperature."""
        _, missing = missing_steps(self.data.archive.header, self.data.archive.path, self.model)
        return evidence_chain(self.model.path, [*missing[:-1], missing[-1].tempered(1)], backend)


class DecisionRule(ABC):
    calibrates_on_validation = False  # whether training ends by calibrating on its validation data

    def __init__(self, front_end: FrontEnd, chain: Chain) -> None:
        """`chain` follows the front end, and gives each class's log score and then each one's familiarity."""
        self.front_end = front_end
        self.chain = chain
        self.classifier = classifier_of(chain)
        self.classes = self.classifier.classes
        self.history = History.of(self.classifier.record)
        self.frame_shift = front_end.frame_shift * chain.stride  # of the scores, in seconds, like the next
        self.start_time = front_end.first_centre - front_end.frame_shift / 2  # of the first row of scores
        calibration = self.history.calibration
        self.least_familiarity = calibration.familiarity if calibration else self.classifier.uncalibrated_familiarity

    @abstractmethod
    def posteriors(self, evidence: Matrix) -> Matrix:
        """Return the probabilities in some rows of the chain's output: `(rows, classes)`."""

    @abstractmethod
    def classify(self, samples: Iterable[Samples]) -> Prediction:
        """Pool a clip's scores over time, and decide."""

    @abstractmethod
    def detect(self, samples: Iterable[Samples], options: DetectionOptions, name: str, live: bool) -> Iterator[Event]:
        """Yield each event once it has ended. In a live stream an empty block is a pause."""

    @abstractmethod
    def timeline(self, samples: Iterable[Samples], options: DetectionOptions) -> tuple[Matrix, list[Event]]:
        """Return the smoothed probabilities behind `detect`, `(frames, classes)`, and its events."""

    def onnx_metadata(self) -> dict[str, str]:
        """Return what another runtime needs to decide as this rule does."""
        return {}

    @classmethod
    @abstractmethod
    def select(cls, archive: "Archive", labels_path: str, classes: tuple[str, ...]) -> "Selection":
        """Read held-out labels for a model of these classes."""

    @classmethod
    @abstractmethod
    def calibrated(cls, record: StepRecord, folds: Sequence[HeldOut], backend: Backend, aim: Aim) -> StepRecord:
        """Return the classifier with the settings that suit the held-out predictions."""


RULES = Registry[DecisionRule](
    "decision rule",
    {
        "one-class": "aclib.inference.rules.one_class.rule:OneClass",
        "each-class": "aclib.inference.rules.each_class.rule:EachClass",
    },
)


def evidence_chain(path: str, records: Sequence[StepRecord], backend: Backend) -> Chain:
    with concerning(path):
        chain = Chain(build_steps([*records[:-1], records[-1].with_options(output=EVIDENCE)], backend))
        History.of(classifier_of(chain).record)  # so that an edited one is refused under the file's name
    return chain


def classifier_of(chain: Chain) -> Classifier:
    if not isinstance(last := chain.steps[-1], Classifier):
        raise AclibError("damaged: its last step is no classifier")
    return last


def finite(scores: Matrix) -> Matrix:
    if not np.isfinite(scores).all():
        raise AclibError("the model's scores for it are not finite")
    return scores
