import numpy as np
import pytest

from aclib.features.frontend import FrontEndOptions
from aclib.features.logmel import LogMel
from aclib.features.synthetic_noise import SEGMENT_ROWS, noise_bank


@pytest.mark.parametrize("rate", [2000, 44100])
def test_the_noises_differ_and_each_peaks_at_one(rate):
    front_end = LogMel.create(FrontEndOptions(rate, mel_bands=16, frame_shift_ms=5))
    noises = noise_bank(front_end, 20).reshape(20, SEGMENT_ROWS, 16)
    np.testing.assert_allclose(noises.mean(axis=2).max(axis=1), 1, rtol=1e-5)
    swings = np.log(noises.mean(axis=2)).std(axis=1)
    assert swings.max() > 2 * swings.min()  # some are steady, and some come and go
    assert np.log(noises.mean(axis=1)).std(axis=0).min() > 0.3
