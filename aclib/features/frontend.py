"""What MFCCs and log-mel spectra share: samples in, frames out, block by block."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.scratch import Scratch
from aclib.io.records import Header, StepRecord
from aclib.steps.step import Step

SAMPLES_IN_CACHE = 1 << 18
BANDS_PER_PRODUCT = 16
SCRATCH = Scratch()


@dataclass(frozen=True)
class FrontEndOptions:
    """None takes the paper's value."""

    sample_rate: int = 16000
    frame_length_ms: float | None = None
    frame_shift_ms: float | None = None
    mel_bands: int | None = None
    low_freq: float | None = None
    high_freq: float | None = None  # as in Kaldi, zero or less counts down from half the rate
    cepstra: int | None = None
    log_offset: float | None = None

    def resolve(self, length_ms: float, shift_ms: float, mel_bands: int, low_freq: float) -> dict[str, float]:
        """The options as a step records them."""
        limits.check("the sample rate", self.sample_rate, limits.SAMPLE_RATE)
        length = int(self.sample_rate * (self.frame_length_ms or length_ms) / 1000 + 1e-6)
        shift = int(self.sample_rate * (self.frame_shift_ms or shift_ms) / 1000 + 1e-6)
        limits.check("the frame length in samples", length, limits.FRAME_SAMPLES)
        limits.check("the number of mel bands", self.mel_bands or mel_bands, limits.MEL_BANDS)
        if not 1 <= shift <= length or length < 2:
            raise AclibError(f"frames of {length} samples cannot be {shift} samples apart")
        nyquist = self.sample_rate / 2
        low = low_freq if self.low_freq is None else self.low_freq
        high = self.high_freq if self.high_freq and self.high_freq > 0 else nyquist + (self.high_freq or 0)
        if not 0 <= low < high <= nyquist:
            raise AclibError(f"the band {low:g} to {high:g} Hz does not lie within 0 to {nyquist:g} Hz")
        return {
            "sample_rate": self.sample_rate,
            "frame_length": length,
            "frame_shift": shift,
            "mel_bands": self.mel_bands or mel_bands,
            "low_freq": float(low),
            "high_freq": float(high),
        }


class FrontEnd(Step):
    centred = False  # whether frame i is centred on sample i * shift, or starts there

    def __init__(self, record: StepRecord) -> None:
        super().__init__(record)
        self.sample_rate = int(record.options["sample_rate"])
        self.length, self.shift = int(record.options["frame_length"]), int(record.options["frame_shift"])
        self.frame_shift = self.shift / self.sample_rate
        self.first_centre = 0.0 if self.centred else self.length / 2 / self.sample_rate
        self.fft_size = 2 * (len(record.arrays["mel_filters"]) - 1)
        # NumPy's FFT stays in float32, and is eight times as fast, only when it scales its result.
        self._filter_groups = list(_filter_groups(record.arrays["mel_filters"] * np.float32(self.fft_size) ** 2))

    @property
    def header(self) -> Header:
        return Header(self.record.output_width, self.frame_shift, self.columns(()), (self.record,))

    @abstractmethod
    def transform(self, samples: Matrix) -> Matrix:
        """Features of the whole frames within a few samples."""

    def apply(self, frames: Matrix) -> Matrix:
        return np.concatenate(list(self.stream([frames])))

    def stream(self, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
        """Frames as their samples arrive. The result does not depend on how the samples are divided."""
        group = max(1, SAMPLES_IN_CACHE // self.fft_size)
        group_samples = (group - 1) * self.shift + self.length
        padding = np.zeros(self.length // 2 if self.centred else 0, np.float32)
        waiting, started = padding, False
        for samples in blocks:
            waiting = np.concatenate([waiting, samples]) if len(waiting) else samples
            while len(waiting) >= group_samples:
                yield self.transform(waiting[:group_samples])
                waiting, started = waiting[group * self.shift :], True
        waiting = np.concatenate([waiting, padding])
        if not started and len(waiting) < self.length:
            waiting = np.pad(waiting, (0, self.length - len(waiting)))  # the shortest clip still gives a frame
        if len(waiting) >= self.length:
            yield self.transform(waiting)

    def mel_power(self, padded_windows: Matrix) -> Matrix:
        count, bins = len(padded_windows), self.fft_size // 2 + 1
        spectrum, power = SCRATCH.get("spectrum", count, 2 * bins), SCRATCH.get("power", count, bins)
        np.fft.rfft(padded_windows, norm="forward", out=spectrum.view(np.complex64))
        np.square(spectrum, out=spectrum)
        np.add(spectrum[:, 0::2], spectrum[:, 1::2], out=power)
        mel = np.empty((count, self.record.arrays["mel_filters"].shape[1]), np.float32)
        for used, bands, filters in self._filter_groups:
            np.matmul(power[:, used], filters, out=mel[:, bands])
        return mel

    def padded_room(self, count: int) -> Matrix:
        """For so many frames, with zeros after each. Fresh arrays would cost more in page faults than the FFT does."""
        room = SCRATCH.get("frames", count, self.fft_size)
        room[:, self.length :] = 0
        return room

    def windows(self, samples: Matrix) -> Matrix:
        shape = ((len(samples) - self.length) // self.shift + 1, self.length)
        return np.ndarray(shape, np.float32, np.ascontiguousarray(samples, np.float32), strides=(4 * self.shift, 4))


def _filter_groups(filters: Matrix) -> Iterator[tuple[slice, slice, Matrix]]:
    """A few neighbouring bands use few bins, so most of the whole product would be with zeros."""
    for first in range(0, filters.shape[1], BANDS_PER_PRODUCT):
        bands = slice(first, first + BANDS_PER_PRODUCT)
        nonzero = np.flatnonzero(filters[:, bands].any(axis=1))
        used = slice(nonzero.min(initial=len(filters)), nonzero.max(initial=0) + 1)
        yield used, bands, np.ascontiguousarray(filters[used, bands])


def fft_size_for(frame_length: float) -> int:
    return 1 << (int(frame_length) - 1).bit_length()


def check_filters(mel_filters: Matrix) -> None:
    if empty := int((mel_filters.max(axis=0) <= 0).sum()):
        raise AclibError(f"{empty} mel bands would be empty; use fewer bands, a wider band or longer frames")
