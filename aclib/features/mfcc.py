"""Kaldi's MFCCs, with both C0 and log energy as in the hierarchical DNN paper."""

import numpy as np

from aclib.errors import AclibError
from aclib.features.frontend import FrontEnd, FrontEndOptions, check_filters, fft_size_for
from aclib.features.splice import dct_bases
from aclib.io.records import AUDIO_WIDTH, Matrix, StepRecord

INT16_SCALE = 32768
PRE_EMPHASIS = np.float32(0.97)
LIFTER = 22
LOG_FLOOR = np.finfo(np.float32).eps
CEPSTRA = 13


class Mfcc(FrontEnd):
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

    def transform(self, windows: Matrix) -> Matrix:
        arrays = self.record.arrays
        centred = windows - windows.mean(axis=1, keepdims=True)
        energy = np.einsum("ij,ij->i", centred, centred) * INT16_SCALE**2
        # One pass over all frames end to end; each frame's first sample is then set by Kaldi's rule.
        emphasised = np.empty_like(centred)
        flat, flat_emphasised = centred.reshape(-1), emphasised.reshape(-1)
        np.multiply(flat[:-1], -PRE_EMPHASIS, out=flat_emphasised[1:])
        flat_emphasised[1:] += flat[1:]
        emphasised[:, 0] = centred[:, 0] * (1 - PRE_EMPHASIS)
        padded = np.zeros((len(windows), self.fft_size), np.float32)
        np.multiply(emphasised, arrays["window"] * INT16_SCALE, out=padded[:, : self.length])
        features = np.empty((len(windows), self.record.output_width), np.float32)
        features[:, :-1] = np.log(np.maximum(self.mel_power(padded), LOG_FLOOR)) @ arrays["cepstral_bases"]
        features[:, -1] = np.log(np.maximum(energy, LOG_FLOOR))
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
