"""The step: something that transforms an utterance, can be saved, and has an ONNX form."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Generic, Self, TypeVar

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.typed import from_json, to_json
from aclib.io.records import StepRecord
from aclib.steps.onnx_graph import Graph, Value
from aclib.steps.streaming import Sliding, joined

if TYPE_CHECKING:
    from aclib.backend.base import Backend

Options = TypeVar("Options")

BLOCK_VALUES = 5 << 20  # so that a block of long rows passes in one piece with its context


class Step(Sliding, Generic[Options]):
    """A frame step slides over its input. An utterance step, which `needs_whole`, gets all of it in `transform`."""

    kind: ClassVar[str]  # its name in the registry
    options_type: type[Options]  # a frozen dataclass of all that changes its output
    needs_whole = False
    pools = False  # whether it gives one row for the whole utterance
    on_device = False  # whether it computes through a backend

    def __init__(self, record: StepRecord, backend: "Backend | None" = None) -> None:
        self.record = record
        self.options = from_json(self.options_type, record.options)
        self.input_width = record.input_width

    @classmethod
    def of(cls, input_width: int, options: Options, arrays: Mapping[str, Matrix] | None = None) -> Self:
        """Make a new step, where the constructor opens a saved one."""
        step = cls(StepRecord(cls.kind, input_width, 0, to_json(options), dict(arrays or {})))
        step.record = replace(step.record, output_width=step.output_width, stride=step.frames_per_row)
        step.check()
        return step

    @property
    @abstractmethod
    def output_width(self) -> int:
        """The number of values in each output row."""

    @property
    def frames_per_row(self) -> int:
        """The factor by which the step multiplies the frame shift."""
        return self.stride

    def check(self) -> None:
        """Refuse sizes past the limits, and a record that contradicts its own options."""
        limits.check("the number of values per frame", self.output_width, limits.WIDTH)
        if (self.record.output_width, self.record.stride) != (self.output_width, self.frames_per_row):
            raise AclibError("damaged: its width or stride does not follow from its options")

    def array(self, name: str, *shape: int) -> Matrix:
        """Return one of the saved arrays, which must have this shape."""
        return saved_array(self.record.arrays, name, shape)

    def apply(self, frames: Matrix) -> Matrix:
        """Transform a whole utterance: `(frames, input_width)` to `(ceil(frames / stride), output_width)`."""
        if self.needs_whole:
            return self.transform(frames)
        window = joined(self.padded([frames]))
        return self.transform(window[: len(window) - (len(window) - self.span) % self.stride])

    def rows_at_once(self, live: bool) -> int:
        if live:
            return super().rows_at_once(live)
        values_per_row = max(self.output_width, self.input_width * self.stride)
        return max(1, BLOCK_VALUES // values_per_row, sum(self.context) // self.stride)

    def summarize(self, clips: Sequence[Matrix]) -> Matrix:
        """Return the mean output of each short clip: `(clips, output_width)`. A step may take them as one batch."""
        return np.array([self.apply(clip).mean(axis=0) for clip in clips])

    def frame_weights(self, frames: Matrix) -> Matrix:
        """Return how much each input frame counts in the verdict on a whole clip: `(frames,)`."""
        return np.ones(len(frames), np.float32)

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        """Return names for the output values, or none."""
        return ()

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        """Add the operators that do what `apply` does."""
        raise AclibError(f"a {self.record.kind} step cannot be exported; networks can")


def saved_array(arrays: Mapping[str, Matrix], name: str, shape: tuple[int, ...]) -> Matrix:
    if name not in arrays or arrays[name].shape != shape:
        raise AclibError(f"damaged: {name} is missing or has the wrong size")
    return arrays[name]


def digest(arrays: Mapping[str, Matrix]) -> str:
    """Return an option that tells one trained step from every other."""
    hashed = hashlib.sha256()
    for name in sorted(arrays):
        hashed.update(name.encode())
        hashed.update(np.ascontiguousarray(arrays[name]).data)
    return hashed.hexdigest()[:16]
