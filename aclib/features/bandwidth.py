"""The cut-off that a recorder or codec leaves in the spectrum. A model can learn it in place of the sounds."""

import bisect
import itertools
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.progress import log
from aclib.features.frontend import FrontEnd

HISTORY_ENTRY = "bandwidth"  # in a front end's history: that of its corpus's typical recording, in Hz

# A recorder's cut-off never changes, so a few excerpts from the start of the sound show it.
EXCERPT_SECONDS = 0.02  # rounded up to a power of two of samples
EXCERPTS_PER_SECOND = 3
MOST_EXCERPTS = 8
LEAST_EXCERPTS = 3

LOWEST_BAND_HZ = 500
BANDS_PER_OCTAVE = 12
LOWEST_CUT_OFF_HZ = 2500  # below a telephone's; a sound may well end lower than this by itself
HIGHEST_CUT_OFF_SHARE = 0.85  # of half the sample rate; above it lies the resampler's own cut-off
CLIFF_BANDS = 3  # the most that a cliff is wide
CLIFF_DB = 32
# In a quiet file the cliff ends sooner, on the flat floor of its rounding noise.
LOW_CLIFF_DB = 18
FLAT_DB = 5  # from the weakest band of such a floor to the strongest
EMPTY_SHARE = 0.75  # of a cliff's least height, by which all that is above it lies under all that is below it
LEAST_POWER = 1e-37  # which keeps the logarithm finite
NARROWER_SHARE = 0.7  # of a model's bandwidth; audio with less is worth a warning


class BandwidthMeter:
    """Finds a cliff with nothing above it. Only differences in level count, so the recording level does not."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._size = 2 << int(rate * EXCERPT_SECONDS / 2).bit_length()
        self._excerpts: list[Matrix] = []
        self._next_start = 0  # of an excerpt, counted from the start of the next block

    @property
    def has_enough(self) -> bool:
        return len(self._excerpts) == MOST_EXCERPTS

    def feed(self, samples: Matrix) -> None:
        """Take the next block of mono samples."""
        start = self._next_start
        # A brief clip is one short block, whose excerpts must lie closer together.
        spacing = max(self._size // 2, min(self._rate, len(samples)) // EXCERPTS_PER_SECOND - self._size)
        while start + self._size <= len(samples) and not self.has_enough:
            if samples[start] or samples[start + 1]:  # digital silence says nothing
                self._excerpts.append(samples[start : start + self._size].copy())
            start += spacing
        self._next_start = max(0, start - len(samples))

    def bandwidth(self) -> float | None:
        """Return the cut-off in Hz, half the sample rate if there is none, or None after too little sound."""
        if len(self._excerpts) < LEAST_EXCERPTS:
            return None
        nyquist = self._rate / 2
        if nyquist <= LOWEST_CUT_OFF_HZ:
            return nyquist
        bands = _bands(self._rate, self._size)
        spectra = np.fft.rfft(np.array(self._excerpts) * bands.window, norm="forward").T
        power = np.vecdot(spectra, spectra).real
        # A mean of decibels, so that a tone does not fill its band.
        levels = np.log10(power + LEAST_POWER) @ bands.mean_decibels
        band = _last_band_before_cliff(levels, bands.lowest_cliff)
        cut_off = nyquist if band is None else bands.upper_edges_hz[band]
        return cut_off if cut_off < HIGHEST_CUT_OFF_SHARE * nyquist else nyquist


class _Bands(NamedTuple):
    window: Matrix  # one that leaks little
    mean_decibels: Matrix  # from the logarithms of the bins' powers: (bins, bands)
    upper_edges_hz: list[float]
    lowest_cliff: int  # the first band that may end in a cut-off


@cache
def _bands(rate: int, size: int) -> _Bands:
    octaves = np.arange(0, np.log2(rate / 2 / LOWEST_BAND_HZ), 1 / BANDS_PER_OCTAVE)
    edges = sorted({round(hertz * size / rate) for hertz in LOWEST_BAND_HZ * 2**octaves})
    mean_decibels = np.zeros((size // 2 + 1, len(edges) - 1), np.float32)
    for band, (low, high) in enumerate(itertools.pairwise(edges)):
        mean_decibels[low:high, band] = 10 / (high - low)
    upper_edges_hz = [edge * rate / size for edge in edges[1:]]
    lowest_cliff = bisect.bisect_left(upper_edges_hz, LOWEST_CUT_OFF_HZ)
    return _Bands(np.blackman(size).astype(np.float32), mean_decibels, upper_edges_hz, lowest_cliff)


def _last_band_before_cliff(levels: np.ndarray, lowest: int) -> int | None:
    """`levels` are in decibels, by band. The answer is at least `lowest`."""
    strongest_above = np.maximum.accumulate(levels[::-1])[::-1][CLIFF_BANDS:]
    drop = levels[:-CLIFF_BANDS] - strongest_above
    if drop.max() < LOW_CLIFF_DB:
        return None
    weakest_below = np.minimum.accumulate(levels)[:-CLIFF_BANDS]
    weakest_above = np.minimum.accumulate(levels[::-1])[::-1][CLIFF_BANDS:]
    least_drop = np.where(strongest_above - weakest_above <= FLAT_DB, LOW_CLIFF_DB, CLIFF_DB)
    # A steep slope is no cliff: it falls about as far in the half octave before.
    earlier = np.maximum(np.arange(len(drop)) - BANDS_PER_OCTAVE // 2, 0)
    is_abrupt = weakest_below[earlier] - weakest_below < drop / 2
    is_empty_above = weakest_below - strongest_above >= EMPTY_SHARE * least_drop
    cliffs = np.flatnonzero((drop >= least_drop) & is_abrupt & is_empty_above)
    cliffs = cliffs[cliffs >= lowest]
    if not len(cliffs):
        return None
    top = int(cliffs[0])
    return top + int(np.count_nonzero(levels[top + 1 : top + CLIFF_BANDS] > levels[top] - least_drop[top] / 2))


def warn_if_narrower(bandwidth: float | None, front_end: FrontEnd, name: object) -> None:
    """Warn if the bandwidth is well below that of the corpus from which a model's front end comes."""
    trained = front_end.record.history.get(HISTORY_ENTRY)
    if bandwidth and isinstance(trained, int | float) and bandwidth < NARROWER_SHARE * trained:
        log.warning(
            "%s: nothing lies above %.1f kHz, but the model learned from sound up to %.1f kHz; expect worse results",
            name,
            bandwidth / 1000,
            trained / 1000,
        )


def check_bandwidth(blocks: Iterable[Matrix], front_end: FrontEnd, name: object) -> Iterator[Matrix]:
    """Pass on one recording's samples, and warn once, within its first seconds, if it is narrower than the model."""
    remaining = iter(blocks)
    if HISTORY_ENTRY in front_end.record.history:
        meter = BandwidthMeter(front_end.sample_rate)
        for samples in remaining:
            meter.feed(samples)
            yield samples
            if meter.has_enough:
                break
        warn_if_narrower(meter.bandwidth(), front_end, name)
    yield from remaining
