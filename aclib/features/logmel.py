"""Log mel power spectra, as librosa computes them by default."""

import warnings
from dataclasses import asdict, dataclass

import numpy as np

from aclib.core.arrays import Matrix, Samples
from aclib.core.errors import AclibError
from aclib.features.frontend import Framing, FrontEnd, FrontEndOptions, check_filters
from aclib.io.records import AUDIO_WIDTH, Header
from aclib.steps.onnx_graph import Graph, Value

LOG_OFFSET = 1e-10


@dataclass(frozen=True)
class LogMelOptions(Framing):
    log_offset: float  # added to the power before the log

    def __post_init__(self) -> None:
        super().__post_init__()
        check_log_offset(self.log_offset)


class LogMel(FrontEnd[LogMelOptions]):
    kind = "logmel"
    options_type = LogMelOptions
    centred = True

    @classmethod
    def create(cls, wanted: FrontEndOptions) -> "LogMel":
        from librosa.filters import mel  # slow to import, so the step stores its result

        if wanted.cepstra:
            raise AclibError("--num-ceps goes with --type mfcc")
        framing = wanted.resolve(length_ms=32, shift_ms=16, mel_bands=60, low_freq=0)
        with warnings.catch_warnings(action="ignore"):  # empty bands are an error just below
            filters = mel(
                sr=framing.sample_rate,
                n_fft=framing.fft_size,
                n_mels=framing.mel_bands,
                fmin=framing.low_freq,
                fmax=framing.high_freq,
            ).T.copy()
        check_filters(filters)
        periodic_hann = np.hanning(framing.frame_length + 1)[:-1].astype(np.float32)
        options = LogMelOptions(**asdict(framing), log_offset=wanted.log_offset or LOG_OFFSET)
        return cls.of(AUDIO_WIDTH, options, {"window": periodic_hann, "mel_filters": filters})

    @property
    def output_width(self) -> int:
        return self.options.mel_bands

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"mel{index}" for index in range(self.output_width))

    def transform(self, window: Samples) -> Matrix:
        frames = self.windows(window)
        padded = self.padded_room(len(frames))
        np.multiply(frames, self.taper, out=padded[:, : self.length])
        mel = self.mel_power(padded)
        mel += np.float32(self.options.log_offset)
        return np.log(mel, out=mel)

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        power = self.mel_power_in_onnx(graph, self.windows_in_onnx(graph, x))
        return graph("Log", graph("Add", power, self.options.log_offset))


def check_log_offset(log_offset: float) -> None:
    if log_offset <= 0:
        raise AclibError("what is added before a log must be positive")


def log_offset_of(header: Header) -> float | None:
    """Return what was added before the log if these features are log mel spectra, and otherwise None."""
    is_logmel = bool(header.steps) and header.steps[-1].kind == LogMel.kind
    return LogMel(header.steps[-1]).options.log_offset if is_logmel else None
