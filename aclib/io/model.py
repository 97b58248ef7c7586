"""Model files: a chain of steps, of which the last was trained."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aclib.core.errors import AclibError
from aclib.io import hdf5
from aclib.io.records import AUDIO_WIDTH, StepRecord


@dataclass(frozen=True, eq=False)
class Model:
    path: str
    steps: tuple[StepRecord, ...]

    @property
    def last(self) -> StepRecord:
        return self.steps[-1]

    @property
    def takes_audio(self) -> bool:
        return self.steps[0].input_width == AUDIO_WIDTH

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.last.options["classes"])

    def check_has_classes(self) -> None:
        if not self.classes:
            raise AclibError(
                f"{self.path}: this {self.last.name} model has no classes; it only starts the training of one"
            )

    def ending_in(self, last: StepRecord) -> "Model":
        return Model(self.path, (*self.steps[:-1], last))


def read_model(path: str | Path, kinds: Sequence[str] = ()) -> Model:
    """With `kinds`, the last step must be one of them."""
    with hdf5.open_file(path, hdf5.MODEL) as file, hdf5.reading(path):
        steps = hdf5.read_steps(file)
        if not steps:
            raise AclibError("damaged: the model has no steps")
        if any(earlier.output_width != later.input_width for earlier, later in itertools.pairwise(steps)):
            raise AclibError("damaged: the widths of its steps do not fit together")
        classes = steps[-1].options.get("classes")
        if not isinstance(classes, list) or not all(isinstance(label, str) for label in classes):
            raise AclibError("damaged: its last step has no list of classes")
        if len(set(classes)) < len(classes):
            raise AclibError("damaged: it names a class twice")
        if kinds and steps[-1].kind not in kinds and steps[-1].name not in kinds:
            raise AclibError(f"this stage takes a model of kind {' or '.join(kinds)}, not {steps[-1].name}")
        return Model(str(path), steps)


def read_history(path: str | Path) -> dict[str, Any]:
    """How the last step was trained, without reading any weights."""
    with hdf5.open_file(path, hdf5.MODEL) as file, hdf5.reading(path):
        return hdf5.read_steps(file, with_arrays=False)[-1].history


def check_model_output(path: str | Path) -> None:
    if path == "-":
        raise AclibError("a model cannot be written to a pipe; give a file name")
    hdf5.check_output(path, hdf5.MODEL)


def write_model(path: str | Path, steps: Sequence[StepRecord]) -> None:
    with hdf5.create_file(path, hdf5.MODEL) as file:
        hdf5.write_steps(file, steps)
