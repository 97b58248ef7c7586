"""Log mel spectra relative to their own loudest frames, so that the recording level makes no difference."""

from dataclasses import dataclass

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.events import Seconds
from aclib.features.logmel import check_log_offset, log_offset_of
from aclib.features.pooling import slide
from aclib.io.records import Header
from aclib.steps.onnx_graph import Graph, Value
from aclib.steps.step import Step
from aclib.steps.streaming import Context

FLOOR = 1e-6  # of the reference, added to every band: -60 dB, which hides the rounding noise of a quiet 16-bit file
LEAST_POWER = 1e-30  # keeps digital silence from being divided by zero
ROUNDING = 1e-5  # of a float32 log, as a share of the power


def mel_power(spectra: Matrix, log_offset: float) -> Matrix:
    """Undo the log and its offset, which is a fixed level and would swamp a quiet recording."""
    return np.maximum(np.exp(spectra) - log_offset * (1 + ROUNDING), 0)


def mel_power_in_onnx(graph: Graph, spectra: Value, log_offset: float) -> Value:
    return graph("Relu", graph("Sub", graph("Exp", spectra), log_offset * (1 + ROUNDING)))


def relative_spectra(power: Matrix, reference: Matrix | np.float32, floor: float = FLOOR) -> Matrix:
    return np.log(power / (reference + LEAST_POWER) + floor)


def relative_spectra_in_onnx(graph: Graph, power: Value, reference: Value, floor: float = FLOOR) -> Value:
    return graph("Log", graph("Add", graph("Div", power, graph("Add", reference, LEAST_POWER)), floor))


@dataclass(frozen=True)
class LevelOptions:
    log_offset: float  # of the input
    before: int  # in frames
    after: int
    floor: float = FLOOR

    def __post_init__(self) -> None:
        for frames in (self.before, self.after):
            limits.check("the context in frames", frames, limits.CONTEXT_FRAMES)
        check_log_offset(self.floor)

    @property
    def glide_window(self) -> int:
        return 2 * (min(self.before, self.after) // 2) + 1

    @property
    def peak_window(self) -> int:
        return self.before + self.after + 2 - self.glide_window


class NormalizeLevel(Step[LevelOptions]):
    """Each frame relative to the mean power of the loudest frame within its context.

    That reference glides from one value to the next, since a jump would look like the onset of a sound.
    """

    kind = "normalize-level"
    options_type = LevelOptions

    @classmethod
    def for_input(cls, header: Header, before: Seconds, after: Seconds, floor: float = FLOOR) -> "NormalizeLevel":
        log_offset = log_offset_of(header)
        if log_offset is None:
            raise AclibError("the level can be normalised only in the features of extract-feats --type logmel")
        frames_before, frames_after = (round(seconds / header.frame_shift) for seconds in (before, after))
        return cls.of(header.width, LevelOptions(log_offset, frames_before, frames_after, floor))

    @property
    def context(self) -> Context:
        return self.options.before, self.options.after

    @property
    def output_width(self) -> int:
        return self.input_width

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return input_columns

    def transform(self, window: Matrix) -> Matrix:
        options = self.options
        power = mel_power(window, options.log_offset)
        log_levels = np.log(power.mean(axis=1, keepdims=True) + LEAST_POWER)
        peaks = slide(np.maximum, log_levels, options.peak_window)
        reference = np.exp(slide(np.add, peaks, options.glide_window) / options.glide_window)
        return relative_spectra(power[options.before :][: len(reference)], reference, options.floor)

    def frame_weights(self, frames: Matrix) -> Matrix:
        """Frames count by their amplitude, since later steps can no longer tell faint noise from the sound."""
        return np.sqrt(mel_power(frames, self.options.log_offset).mean(axis=1)) + LEAST_POWER

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        options = self.options
        power = mel_power_in_onnx(graph, x, options.log_offset)
        log_levels = graph("Log", graph("Add", graph("ReduceMean", power, axes=[1]), LEAST_POWER))
        peaks = graph.slide("MaxPool", graph.with_edges(log_levels, *self.context), options.peak_window)
        reference = graph("Exp", graph.slide("AveragePool", peaks, options.glide_window))
        return relative_spectra_in_onnx(graph, power, reference, options.floor)
