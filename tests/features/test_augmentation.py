import numpy as np

from aclib.backend.ops.conv import Crop
from aclib.features.augmentation import NOISE_ROWS, add_noise, augment, plain_crops
from aclib.nnet.training.trainer import make_clock
from tests.support.networks import bf16

LENGTHS, ROWS, BANDS = np.array([5, 20, 21, 90]), 20, 23
FIRST_ROWS = np.cumsum(LENGTHS) - LENGTHS


def drawn(repeats):
    random = np.random.default_rng(0)
    crops = plain_crops(np.tile(FIRST_ROWS, repeats), np.tile(LENGTHS, repeats), ROWS, random)
    augment(crops, ROWS, BANDS, 0.5, random)
    add_noise(crops, np.full(len(crops), 2.0), BANDS, 0.5, random)
    return crops


def curve_at(weights, band):
    return sum(weight / 1024 * np.cos(k * np.pi * band / (BANDS - 1)) for k, weight in enumerate(weights))


def test_the_device_applies_every_change(backend):
    frames, crops = np.random.default_rng(1).normal(size=(LENGTHS.sum(), BANDS)), drawn(3)
    noise, expected = (
        np.random.default_rng(2).normal(size=(NOISE_ROWS + ROWS, BANDS)),
        np.zeros((len(crops), ROWS, BANDS)),
    )
    for number, row, band in np.ndindex(expected.shape):
        first, length, offset, shift, t0, t1, b0, b1, speed, *curves = crops[number]
        if not (t0 <= row < t1 or b0 <= band < b1):
            value = frames[first + (offset + int(row * speed / 1024)) % length, min(max(band + shift, 0), BANDS - 1)]
            if curves[4] >= 0:
                value = 0.5 * np.logaddexp(
                    value / 0.5, (noise[curves[4] + row, band] + curve_at(curves[5:], band)) / 0.5
                )
            expected[number, row, band] = value + curve_at(curves[:4], band)
    labels, out_labels = (
        backend.integers(np.arange(len(frames), dtype=np.int32)),
        backend.integers(np.zeros(12, np.int32)),
    )
    out, clock = backend.zeros(*expected.shape, 1), make_clock(backend, np.zeros(1), 0, 0)
    order = backend.integers(crops.astype(np.int32))
    backend.conv.gather_clips(
        backend.upload(frames, fp32=False),
        labels,
        order,
        backend.upload(noise, fp32=False),
        0.5,
        clock,
        out,
        out_labels,
    )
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
    powers = np.mean([np.exp(curve_at(crops[:, Crop.NOISE_CURVE :].T, band) / 0.5) for band in range(BANDS)], axis=0)
    below = 10 * np.log10(np.exp(2.0) / powers)
    np.testing.assert_allclose(
        [below.min(), below.max(), np.mean(crops[:, Crop.NOISE_ROW] >= 0)], [5, 30, 0.5], rtol=0.05
    )
