"""What MFCCs and log-mel spectra share: samples in, frames out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix, Samples
from aclib.core.errors import AclibError, concerning
from aclib.core.scratch import Scratch
from aclib.io.model import Model
from aclib.io.records import Header, StepRecord
from aclib.steps.onnx_graph import DOUBLE, FLOAT, Graph, Value
from aclib.steps.registry import build_steps
from aclib.steps.step import Step
from aclib.steps.streaming import joined, with_edges

SAMPLES_IN_CACHE = 1 << 18
BANDS_PER_PRODUCT = 16
SCRATCH = Scratch()


@dataclass(frozen=True)
class Framing:
    """The options that every front end records."""

    sample_rate: int
    frame_length: int  # in samples
    frame_shift: int
    mel_bands: int
    low_freq: float  # in Hz
    high_freq: float

    def __post_init__(self) -> None:
        limits.check_size("the sample rate", self.sample_rate, limits.SAMPLE_RATE)
        limits.check("the frame length in samples", self.frame_length, limits.FRAME_SAMPLES)
        limits.check_size("the number of mel bands", self.mel_bands, limits.MEL_BANDS)
        if not 1 <= self.frame_shift <= self.frame_length or self.frame_length < 2:
            raise AclibError(f"frames of {self.frame_length} samples cannot be {self.frame_shift} samples apart")
        nyquist = self.sample_rate / 2
        if not 0 <= self.low_freq < self.high_freq <= nyquist:
            raise AclibError(
                f"the band {self.low_freq:g} to {self.high_freq:g} Hz does not lie within 0 to {nyquist:g} Hz"
            )

    @property
    def fft_size(self) -> int:
        """The frame length, rounded up to a power of two."""
        return 1 << (self.frame_length - 1).bit_length()


@dataclass(frozen=True)
class FrontEndOptions:
    """What a user asks for. None takes the paper's value."""

    sample_rate: int = 16000
    frame_length_ms: float | None = None
    frame_shift_ms: float | None = None
    mel_bands: int | None = None
    low_freq: float | None = None
    high_freq: float | None = None  # as in Kaldi, zero or less counts down from half the rate
    cepstra: int | None = None
    log_offset: float | None = None

    def resolve(self, length_ms: float, shift_ms: float, mel_bands: int, low_freq: float) -> Framing:
        """Fill in these defaults, and count in samples."""
        high_freq = self.high_freq or 0
        return Framing(
            sample_rate=self.sample_rate,
            frame_length=self._samples(self.frame_length_ms or length_ms),
            frame_shift=self._samples(self.frame_shift_ms or shift_ms),
            mel_bands=self.mel_bands or mel_bands,
            low_freq=float(low_freq if self.low_freq is None else self.low_freq),
            high_freq=float(high_freq if high_freq > 0 else self.sample_rate / 2 + high_freq),
        )

    def _samples(self, milliseconds: float) -> int:
        return int(self.sample_rate * milliseconds / 1000 + 1e-6)


Options = TypeVar("Options", bound=Framing)


class FrontEnd(Step[Options]):
    """A step whose input rows are samples: its stride is the frame shift, and its span the frame length."""

    centred = False  # whether frame i is centred on sample i * shift, or starts there

    def __init__(self, record: StepRecord, backend: object = None) -> None:
        super().__init__(record)
        self.sample_rate = self.options.sample_rate
        self.length = self.options.frame_length
        self.shift = self.options.frame_shift
        self.fft_size = self.options.fft_size
        self.frame_shift = self.shift / self.sample_rate  # in seconds, like the next
        self.first_centre = 0.0 if self.centred else self.length / 2 / self.sample_rate
        self.taper = self.array("window", self.length)
        self._filters = self.array("mel_filters", self.fft_size // 2 + 1, self.options.mel_bands)
        # NumPy's FFT stays in float32, and is eight times as fast, only when it scales its result.
        self._filter_groups = list(_filter_groups(self._filters * np.float32(self.fft_size) ** 2))

    @property
    def stride(self) -> int:
        return self.shift

    @property
    def span(self) -> int:
        return self.length

    @property
    def frames_per_row(self) -> int:
        return 1  # it makes the frames

    @property
    def header(self) -> Header:
        return Header(self.output_width, self.frame_shift, self.columns(()), (self.record,))

    def padded(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """Centred frames reach into silence at both ends. The shortest clip still gives a frame."""
        edge = self.length // 2 if self.centred else 0
        total = 0
        for block in with_edges(blocks, edge, edge, value=0):
            total += len(block)
            yield block
        if total < self.length:
            yield np.zeros(self.length - total, np.float32)

    def rows_at_once(self, live: bool) -> int:
        """So many frames stay in the cache. A live stream takes half, as each pause computes them all."""
        return max(1, SAMPLES_IN_CACHE // self.fft_size // (2 if live else 1))

    def apply(self, frames: Samples) -> Matrix:
        is_short = len(frames) <= self.rows_at_once(live=False) * self.shift - self.length
        return super().apply(frames) if is_short else joined(self.stream([frames]))

    def mel_power(self, padded_windows: Matrix) -> Matrix:
        """Return the power in each band of tapered frames: `(frames, fft_size)` to `(frames, mel_bands)`."""
        count, bins = len(padded_windows), self.fft_size // 2 + 1
        spectrum, power = SCRATCH.get("spectrum", count, 2 * bins), SCRATCH.get("power", count, bins)
        np.fft.rfft(padded_windows, norm="forward", out=spectrum.view(np.complex64))
        np.square(spectrum, out=spectrum)
        np.add(spectrum[:, 0::2], spectrum[:, 1::2], out=power)
        mel = np.empty((count, self.options.mel_bands), np.float32)
        for used, bands, filters in self._filter_groups:
            np.matmul(power[:, used], filters, out=mel[:, bands])
        return mel

    def padded_room(self, count: int) -> Matrix:
        """Return room for so many frames, with zeros after each. Fresh arrays would cost more than the FFT does."""
        room = SCRATCH.get("frames", count, self.fft_size)
        room[:, self.length :] = 0
        return room

    def windows(self, samples: Samples) -> Matrix:
        """Return a view of the whole frames within the samples: `(frames, frame_length)`."""
        shape = ((len(samples) - self.length) // self.shift + 1, self.length)
        return np.ndarray(shape, np.float32, np.ascontiguousarray(samples, np.float32), strides=(4 * self.shift, 4))

    def windows_in_onnx(self, graph: Graph, samples: Value) -> Value:
        if self.centred:
            samples = graph("Pad", samples, [self.length // 2] * 2)
        lacking = graph("Max", graph("Sub", self.length, graph.length(samples)), 0)
        padded = graph("Pad", samples, graph("Mul", lacking, [0, 1]))
        starts = graph("Sub", graph.length(padded), self.length - 1)
        return graph.windows(padded, starts, self.shift, np.arange(self.length))

    def mel_power_in_onnx(self, graph: Graph, windows: Value) -> Value:
        padded = graph("Pad", graph("Mul", windows, self.taper), [0, 0, 0, self.fft_size - self.length])
        # onnxruntime's float32 FFT is too noisy for the logs of quiet bands.
        signal = graph("Cast", graph("Unsqueeze", padded, [2]), to=DOUBLE)
        spectrum = graph("Cast", graph("DFT", signal, axis=1, onesided=1), to=FLOAT)
        return graph("MatMul", graph("ReduceSumSquare", spectrum, axes=[2], keepdims=0), self._filters)


def front_end_of(model: Model) -> FrontEnd:
    with concerning(model.path):
        if not model.takes_audio:
            raise AclibError("it was trained on outside features, so it cannot take audio; use nnet-forward")
        (front_end,) = build_steps(model.steps[:1])
        if not isinstance(front_end, FrontEnd):
            raise AclibError(f"damaged: a {front_end.kind} step cannot take audio")
    return front_end


def _filter_groups(filters: Matrix) -> Iterator[tuple[slice, slice, Matrix]]:
    """A few neighbouring bands use few bins, so most of the whole product would be with zeros."""
    for first in range(0, filters.shape[1], BANDS_PER_PRODUCT):
        bands = slice(first, first + BANDS_PER_PRODUCT)
        nonzero = np.flatnonzero(filters[:, bands].any(axis=1))
        used = slice(nonzero.min(initial=len(filters)), nonzero.max(initial=0) + 1)
        yield used, bands, np.ascontiguousarray(filters[used, bands])


def check_filters(mel_filters: Matrix) -> None:
    if empty := int((mel_filters.max(axis=0) <= 0).sum()):
        raise AclibError(f"{empty} mel bands would be empty; use fewer bands, a wider band or longer frames")
