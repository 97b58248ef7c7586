import numpy as np

from aclib.backend.ops.conv import Crop
from aclib.features.augmentation import augment, plain_crops
from aclib.nnet.trainer import make_clock
from tests.support.networks import bf16

LENGTHS, ROWS, BANDS = np.array([5, 20, 21, 90]), 20, 23
FIRST_ROWS = np.cumsum(LENGTHS) - LENGTHS


def drawn(repeats):
    random = np.random.default_rng(0)
    crops = plain_crops(np.tile(FIRST_ROWS, repeats), np.tile(LENGTHS, repeats), ROWS, random)
    augment(crops, ROWS, BANDS, 0.5, random)
    return crops


def test_the_device_applies_every_change(backend):
    frames, crops = np.random.default_rng(1).normal(size=(LENGTHS.sum(), BANDS)), drawn(3)
    expected = np.zeros((len(crops), ROWS, BANDS))
    for number, row, band in np.ndindex(expected.shape):
        first, length, offset, shift, t0, t1, b0, b1, speed, *curve = crops[number]
        if not (t0 <= row < t1 or b0 <= band < b1):
            tilt = sum(weight / 1024 * np.cos(k * np.pi * band / (BANDS - 1)) for k, weight in enumerate(curve))
            source = first + (offset + int(row * speed / 1024)) % length, min(max(band + shift, 0), BANDS - 1)
            expected[number, row, band] = frames[source] + tilt
    labels, out_labels = (
        backend.integers(np.arange(len(frames), dtype=np.int32)),
        backend.integers(np.zeros(12, np.int32)),
    )
    out, clock = backend.zeros(*expected.shape, 1), make_clock(backend, np.zeros(1), 0, 0)
    order = backend.integers(crops.astype(np.int32))
    backend.conv.gather_clips(backend.upload(frames, exact=False), labels, order, clock, out, out_labels)
    np.testing.assert_allclose(backend.download(out)[..., 0], expected, atol=0.03 if bf16(backend) else 1e-5)
    assert out_labels.tolist() == crops[:, Crop.FIRST_ROW].tolist()


def test_changes_span_their_ranges_and_a_long_clip_never_wraps():
    crops = drawn(1000)
    speeds, decibels = crops[:, Crop.SPEED] / 1024, crops[:, Crop.CURVE] / 1024 / 0.5 * 10 / np.log(10)
    np.testing.assert_allclose(
        [speeds.min(), speeds.max(), decibels.min(), decibels.max()], [0.8, 1.25, -10, 10], rtol=0.01
    )
    long = crops[:, Crop.LENGTH] == 90
    assert 85 <= (crops[long, Crop.OFFSET] + (ROWS - 1) * speeds[long]).max() < 90
