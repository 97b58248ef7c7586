"""Log mel power spectra, as librosa computes them by default."""

import warnings

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.features.frontend import FrontEnd, FrontEndOptions, check_filters, fft_size_for
from aclib.io.records import AUDIO_WIDTH, Header, StepRecord

LOG_OFFSET = 1e-10


class LogMel(FrontEnd):
    centred = True

    @classmethod
    def create(cls, wanted: FrontEndOptions) -> "LogMel":
        from librosa.filters import mel  # slow to import, so the step stores its result

        if wanted.cepstra:
            raise AclibError("--num-ceps goes with --type mfcc")
        options = wanted.resolve(length_ms=32, shift_ms=16, mel_bands=60, low_freq=0)
        options["log_offset"] = wanted.log_offset or LOG_OFFSET
        length, bands = int(options["frame_length"]), int(options["mel_bands"])
        with warnings.catch_warnings(action="ignore"):  # empty bands are an error just below
            filters = mel(
                sr=options["sample_rate"], n_fft=fft_size_for(length), n_mels=bands,
                fmin=options["low_freq"], fmax=options["high_freq"],
            )  # fmt: skip
        arrays = {"window": np.hanning(length + 1)[:-1].astype(np.float32), "mel_filters": filters.T.copy()}
        check_filters(arrays["mel_filters"])
        return cls(StepRecord("logmel", AUDIO_WIDTH, bands, options, arrays))

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"mel{index}" for index in range(self.record.output_width))

    def transform(self, samples: Matrix) -> Matrix:
        windows = self.windows(samples)
        padded = self.padded_room(len(windows))
        np.multiply(windows, self.record.arrays["window"], out=padded[:, : self.length])
        mel = self.mel_power(padded)
        mel += np.float32(self.record.options["log_offset"])
        return np.log(mel, out=mel)


def log_offset_of(header: Header) -> float | None:
    """Return what was added before the log if these features are log mel spectra, and otherwise None."""
    steps = header.steps
    return float(steps[-1].options["log_offset"]) if steps and steps[-1].kind == "logmel" else None
