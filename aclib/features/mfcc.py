"""Kaldi's MFCCs, with both C0 and log energy as in the hierarchical DNN paper."""

from dataclasses import asdict, dataclass

import numpy as np

from aclib.core.arrays import Matrix, Samples
from aclib.core.errors import AclibError
from aclib.features.frontend import Framing, FrontEnd, FrontEndOptions, check_filters
from aclib.features.splice import dct_bases
from aclib.io.records import AUDIO_WIDTH, StepRecord
from aclib.steps.onnx_graph import Graph, Value

INT16_SCALE = 32768
PRE_EMPHASIS = np.float32(0.97)
LIFTER = 22
LOG_FLOOR = np.finfo(np.float32).eps
CEPSTRA = 13


@dataclass(frozen=True)
class MfccOptions(Framing):
    cepstra: int  # from C0 on; the log energy follows them


class Mfcc(FrontEnd[MfccOptions]):
    kind = "mfcc"
    options_type = MfccOptions

    def __init__(self, record: StepRecord, backend: object = None) -> None:
        super().__init__(record)
        self._bases = self.array("cepstral_bases", self.options.mel_bands, self.options.cepstra)
        self._padded_taper = np.pad(self.taper * INT16_SCALE, (0, self.fft_size - self.length))
        self._shares = np.full(self.length, 1 / self.length, np.float32)

    @classmethod
    def create(cls, wanted: FrontEndOptions) -> "Mfcc":
        if wanted.log_offset:
            raise AclibError("--log-offset goes with --type logmel")
        framing = wanted.resolve(length_ms=25, shift_ms=10, mel_bands=23, low_freq=20)
        cepstra = wanted.cepstra or CEPSTRA
        bands = framing.mel_bands
        if cepstra > bands:
            raise AclibError(f"{cepstra} cepstra need at least as many mel bands, not {bands}")
        lifter = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(cepstra) / LIFTER)
        arrays = {
            "window": np.hamming(framing.frame_length).astype(np.float32),
            "mel_filters": _kaldi_filters(framing),
            "cepstral_bases": (dct_bases(bands, cepstra) * lifter).astype(np.float32),
        }
        check_filters(arrays["mel_filters"])
        return cls.of(AUDIO_WIDTH, MfccOptions(**asdict(framing), cepstra=cepstra), arrays)

    @property
    def output_width(self) -> int:
        return self.options.cepstra + 1

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return (*(f"c{index}" for index in range(self.output_width - 1)), "energy")

    def transform(self, window: Samples) -> Matrix:
        samples = window
        # Frames overlap, so all that can be is done once on the samples, and the mean is taken off afterwards.
        windows, emphasised = self.windows(samples), np.empty(len(samples), np.float32)
        np.multiply(samples[:-1], -PRE_EMPHASIS, out=emphasised[1:])
        emphasised[1:] += samples[1:]
        means, squares = np.vecdot(windows, self._shares), np.vecdot(windows, windows)
        energy = squares - self.length * means * means
        padded = self.padded_room(len(windows))
        padded[:, 1 : self.length] = self.windows(emphasised)[:, 1:]
        padded[:, 0] = windows[:, 0] * (1 - PRE_EMPHASIS)  # Kaldi's rule
        padded -= (means * (1 - PRE_EMPHASIS))[:, None]
        if len(offset := np.flatnonzero(energy < squares / 2)):  # where the mean is large, rounding would show
            centred = windows[offset] - windows[offset].mean(axis=1, keepdims=True)
            energy[offset] = np.vecdot(centred, centred)
            padded[offset, : self.length] = centred - PRE_EMPHASIS * np.column_stack([centred[:, 0], centred[:, :-1]])
        padded *= self._padded_taper
        mel = self.mel_power(padded)
        features = np.empty((len(windows), self.output_width), np.float32)
        features[:, :-1] = np.log(np.maximum(mel, LOG_FLOOR, out=mel), out=mel) @ self._bases
        features[:, -1] = np.log(np.maximum(energy * INT16_SCALE**2, LOG_FLOOR))
        return features

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        windows = self.windows_in_onnx(graph, x)
        centred = graph("Mul", graph("Sub", windows, graph("ReduceMean", windows, axes=[1])), float(INT16_SCALE))
        previous = graph("Gather", centred, np.maximum(np.arange(self.length) - 1, 0), axis=1)
        power = self.mel_power_in_onnx(graph, graph("Sub", centred, graph("Mul", previous, PRE_EMPHASIS)))
        cepstra = graph("MatMul", graph("Log", graph("Max", power, LOG_FLOOR)), self._bases)
        energy = graph("Log", graph("Max", graph("ReduceSumSquare", centred, axes=[1]), LOG_FLOOR))
        return graph("Concat", cepstra, energy, axis=1)


def _kaldi_filters(framing: Framing) -> Matrix:
    """Return `(bins, bands)`. Kaldi's triangles are straight in mels, where librosa's are straight in hertz."""
    bins = _mel(np.fft.rfftfreq(framing.fft_size, 1 / framing.sample_rate))
    edges, step = np.linspace(_mel(framing.low_freq), _mel(framing.high_freq), framing.mel_bands + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(bins[:, None] - edges[1:-1]) / step).astype(np.float32)


def _mel(hertz: float | np.ndarray) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hertz) / 700)
