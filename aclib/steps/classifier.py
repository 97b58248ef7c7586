"""The last step of a model, whatever was trained: its outputs are the scores of classes."""

from abc import abstractmethod

from aclib.core.errors import AclibError
from aclib.steps.step import Options, Step

EVIDENCE = "evidence"  # an output for the decision rules: each class's log score, and then each one's familiarity


class Classifier(Step[Options]):
    on_device = True
    classes: tuple[str, ...]
    uncalibrated_familiarity: float  # the least that a sound needs to count as known, until calibration sets it
    clip_frames = 0  # the length of the clips that it was trained on, if it pools over them

    @property
    @abstractmethod
    def decision_rule(self) -> str:
        """The name of the rule that turns its scores into labels and events; see aclib/inference/rules."""

    def check(self) -> None:
        super().check()
        if self.record.options.get("temperature", 1) <= 0:
            raise AclibError("damaged: the temperature is not positive")

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return self.record.class_columns
