"""Which frames of a clip a CNN hears, and at what level."""

from dataclasses import dataclass

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.features.level import mel_power, mel_power_in_onnx, relative_spectra, relative_spectra_in_onnx
from aclib.features.pooling import slide
from aclib.steps.onnx_graph import FLOAT, Graph, Value

# Shares of the loudest frame's mean power.
LOUD = 1e-3  # a frame within 30 dB of the loudest belongs to the sound
SILENT = 1e-7
DECAY_FRAMES = 32  # quieter frames this near a loud one are the sound's own rise and decay


@dataclass(frozen=True)
class ClipOptions:
    frames: int  # the length that the network is trained on; a shorter clip repeats
    # At most one of these two is set.
    log_offset: float | None = None  # of log mel spectra that are heard relative to the clip's loudest frame
    silence: float | None = None  # frames with no value above this are left out

    def __post_init__(self) -> None:
        limits.check_size("the training length in frames", self.frames, limits.CONTEXT_FRAMES)

    def sound_of(self, clip: Matrix) -> Matrix:
        """Return the clip without the quiet around its sound. A clip of nothing but silence stays whole."""
        if self.log_offset is not None:
            power = mel_power(clip, self.log_offset)
            levels = power.mean(axis=1)
            is_loud = np.pad(levels >= LOUD * levels.max(), DECAY_FRAMES)
            is_near_loud = slide(np.maximum, is_loud, 2 * DECAY_FRAMES + 1)
            return relative_spectra(power[is_near_loud & (levels >= SILENT * levels.max())], levels.max())
        audible = self._above_silence(clip)
        return audible if len(audible) else clip

    def beside(self, clip: Matrix, surroundings: Matrix) -> Matrix:
        """Return frames from before or after a clip as they are heard together with it."""
        if self.log_offset is None:
            return self._above_silence(surroundings)
        loudest = mel_power(clip, self.log_offset).mean(axis=1).max()
        power = mel_power(surroundings, self.log_offset)
        return relative_spectra(power[power.mean(axis=1) >= SILENT * loudest], loudest)

    def is_silent(self, clip: Matrix) -> bool:
        if self.log_offset is not None:
            return not mel_power(clip, self.log_offset).any()
        return not len(self._above_silence(clip))

    def filled(self, sound: Matrix) -> Matrix:
        """Repeat a short sound up to the training length."""
        return sound if len(sound) >= self.frames else np.resize(sound, (self.frames, sound.shape[1]))

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        """Add the operators of `sound_of` and `filled`."""
        if self.log_offset is not None:
            x = _relative_sound_in_onnx(graph, mel_power_in_onnx(graph, x, self.log_offset))
        elif self.silence is not None:
            audible = graph("Greater", graph("ReduceMax", x, axes=[1], keepdims=0), self.silence)
            all_silent = graph("Not", graph("Greater", graph("ReduceMax", x, keepdims=0), self.silence))
            x = graph("Compress", x, graph("Or", audible, all_silent), axis=0)
        length = graph.length(x)
        return graph("Gather", x, graph("Mod", graph("Range", 0, graph("Max", length, self.frames), 1), length))

    def _above_silence(self, frames: Matrix) -> Matrix:
        return frames if self.silence is None else frames[frames.max(axis=1) > self.silence]


def _relative_sound_in_onnx(graph: Graph, power: Value) -> Value:
    levels = graph("ReduceMean", power, axes=[1])
    loudest = graph("ReduceMax", levels, keepdims=0)
    is_loud = graph("Cast", graph("GreaterOrEqual", levels, graph("Mul", loudest, LOUD)), to=FLOAT)
    near_loud = graph.slide("MaxPool", graph.with_edges(is_loud, DECAY_FRAMES, DECAY_FRAMES), 2 * DECAY_FRAMES + 1)
    kept = graph(
        "And", graph("Greater", near_loud, 0.5), graph("GreaterOrEqual", levels, graph("Mul", loudest, SILENT))
    )
    return relative_spectra_in_onnx(graph, graph("Compress", power, graph("Squeeze", kept, [1]), axis=0), loudest)
