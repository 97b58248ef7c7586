"""Kaldi's MFCCs, with both C0 and log energy as in the hierarchical DNN paper."""

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.features.frontend import FrontEnd, FrontEndOptions, check_filters, fft_size_for
from aclib.features.splice import dct_bases
from aclib.io.records import AUDIO_WIDTH, StepRecord

INT16_SCALE = 32768
PRE_EMPHASIS = np.float32(0.97)
LIFTER = 22
LOG_FLOOR = np.finfo(np.float32).eps
CEPSTRA = 13


class Mfcc(FrontEnd):
    def __init__(self, record: StepRecord) -> None:
        super().__init__(record)
        self._window = np.pad(record.arrays["window"] * INT16_SCALE, (0, self.fft_size - self.length))
        self._shares = np.full(self.length, 1 / self.length, np.float32)

    @classmethod
    def create(cls, wanted: FrontEndOptions) -> "Mfcc":
        if wanted.log_offset:
            raise AclibError("--log-offset goes with --type logmel")
        options = wanted.resolve(length_ms=25, shift_ms=10, mel_bands=23, low_freq=20)
        options["cepstra"] = cepstra = wanted.cepstra or CEPSTRA
        bands = int(options["mel_bands"])
        if cepstra > bands:
            raise AclibError(f"{cepstra} cepstra need at least as many mel bands, not {bands}")
        lifter = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(cepstra) / LIFTER)
        arrays = {
            "window": np.hamming(int(options["frame_length"])).astype(np.float32),
            "mel_filters": _kaldi_filters(options),
            "cepstral_bases": (dct_bases(bands, cepstra) * lifter).astype(np.float32),
        }
        check_filters(arrays["mel_filters"])
        return cls(StepRecord("mfcc", AUDIO_WIDTH, cepstra + 1, options, arrays))

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return (*(f"c{index}" for index in range(self.record.output_width - 1)), "energy")

    def transform(self, samples: Matrix) -> Matrix:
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
        padded *= self._window
        mel = self.mel_power(padded)
        features = np.empty((len(windows), self.record.output_width), np.float32)
        features[:, :-1] = np.log(np.maximum(mel, LOG_FLOOR, out=mel), out=mel) @ self.record.arrays["cepstral_bases"]
        features[:, -1] = np.log(np.maximum(energy * INT16_SCALE**2, LOG_FLOOR))
        return features


def _kaldi_filters(options: dict[str, float]) -> Matrix:
    """Bins x bands. Kaldi's triangles are straight in mels, where librosa's are straight in hertz."""
    bins = _mel(np.fft.rfftfreq(fft_size_for(options["frame_length"]), 1 / options["sample_rate"]))
    edges, step = np.linspace(
        _mel(options["low_freq"]), _mel(options["high_freq"]), int(options["mel_bands"]) + 2, retstep=True
    )
    return np.maximum(0, 1 - np.abs(bins[:, None] - edges[1:-1]) / step).astype(np.float32)


def _mel(hertz: float | np.ndarray) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hertz) / 700)
