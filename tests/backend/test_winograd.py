import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from aclib.backend.cpu import CpuBackend
from aclib.backend.cpu.winograd_products import correlate, multiply
from tests.nnet.test_gradients import check_gradients
from tests.support.networks import CLASSES, Shape, random_network


def in_padding(values, shape):
    room = np.full(shape, np.nan, np.float32)
    room[tuple(map(slice, values.shape))] = values
    return room


@settings(max_examples=25)
@given(st.integers(1, 3), st.integers(1, 18), st.integers(1, 24), st.integers(1, 32))
def test_products_match_numpy_whatever_lies_in_the_padding(places, count, depth, width):
    random = np.random.default_rng(0)
    a, b, c = (random.normal(size=(places, *size)) for size in ((count, depth), (depth, width), (count, width)))
    tiles, others, out = (in_padding(each, (places, 19, 48)) for each in (a, c, c))
    filters = in_padding(b, (places, depth, 32)).reshape(places, depth, 2, 16).transpose(0, 2, 1, 3).copy()
    multiply(tiles, count, filters, out)
    np.testing.assert_allclose(out[:, :count, :width], a @ b, atol=1e-4)

    total = np.full((places, 2, 24, 16), np.nan, np.float32)
    for add in (False, True):
        correlate(tiles, others, count, total, add)
    found = total.transpose(0, 2, 1, 3).reshape(places, 24, 32)[:, :depth, :width]
    np.testing.assert_allclose(found, 2 * a.transpose(0, 2, 1) @ c, atol=1e-4)


def test_gradients_with_large_tiles_in_many_groups_on_three_threads(monkeypatch):
    monkeypatch.setattr("aclib.backend.cpu.blocks.TILES_AT_ONCE", 7)
    monkeypatch.setattr("aclib.backend.cpu.blocks.TILES_PER_FILTER_READ", 0)
    monkeypatch.setattr("aclib.backend.cpu.workers.LEAST_WORK_PER_THREAD", 1)
    monkeypatch.setattr("aclib.core.scratch.aligned_zeros", lambda shape: np.full(shape, np.nan, np.float32))
    shape = Shape((), "relu", CLASSES, channels=(24, 40, 8), clip_frames=58)
    x = np.random.default_rng(2).normal(0.5, 1, (5, 58, 22, 1)).astype(np.float32)
    check_gradients(shape, *random_network(CpuBackend(3), 22, shape), x)
