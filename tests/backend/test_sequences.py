import subprocess
import sys

import numpy as np
import pytest

from aclib.backend.ops.sequences import NormWeights
from tests.support.gradients import assert_close, assert_zero_padding, numerical_gradient, parameter_of, rounded


def spliced(x, times, dilation):
    padded = np.pad(x.reshape(-1, times, x.shape[1]), ((0, 0), (dilation, dilation), (0, 0)))
    return np.concatenate([padded[:, part * dilation :][:, :times] for part in range(3)], axis=2).reshape(len(x), -1)


def stale(backend, *shape):
    return backend.upload(np.full(shape, 7.0), fp32=False)


@pytest.mark.parametrize("shape", [(2, 5, 3, 16), (1, 4, 5, 1)])
def test_images_become_rows_and_come_back(backend, shape):
    values = rounded(backend, np.random.default_rng(0).normal(size=shape))
    rows, images = stale(backend, shape[0] * shape[1], shape[2] * shape[3]), stale(backend, *shape)
    backend.sequences.images_to_rows(backend.upload(values, fp32=False), rows)
    backend.sequences.rows_to_images(rows, images)
    np.testing.assert_array_equal(backend.download(rows), values.reshape(rows.shape))
    np.testing.assert_array_equal(backend.download(images), values)
    assert_zero_padding(rows)


@pytest.mark.parametrize(("times", "dilation", "columns"), [(7, 1, 40), (7, 4, 5), (4, 4, 8), (3, 8, 3), (1, 1, 1)])
def test_splicing_stays_within_each_sequence(backend, times, dilation, columns):
    random = np.random.default_rng(0)
    x = rounded(backend, random.normal(size=(3 * times, columns)))
    delta = rounded(backend, random.normal(size=(3 * times, 3 * columns)))
    out, input_delta = stale(backend, *delta.shape), stale(backend, *x.shape)
    backend.sequences.splice_times(backend.upload(x, fp32=False), times, dilation, out)
    backend.sequences.splice_times_gradient(backend.upload(delta, fp32=False), times, dilation, input_delta)
    np.testing.assert_array_equal(backend.download(out), spliced(x, times, dilation))
    assert_close(backend, input_delta, numerical_gradient(lambda: (spliced(x, times, dilation) * delta).sum(), x))
    assert_zero_padding(out)
    assert_zero_padding(input_delta)


@pytest.mark.parametrize("into", [0, 1, 2])
def test_adding_works_in_place(backend, into):
    values = rounded(backend, np.random.default_rng(0).normal(size=(3, 9, 35)))
    arrays = [backend.upload(each, fp32=False) for each in values]
    backend.sequences.add(arrays[0], arrays[1], arrays[into])
    assert_close(backend, arrays[into], values[0] + values[1])


@pytest.mark.parametrize(("rows", "columns", "in_place"), [(12, 35, False), (300, 3, True), (9, 16, True)])
def test_batch_norm_and_its_gradients(backend, rows, columns, in_place):
    random = np.random.default_rng(0)
    x, delta = rounded(backend, random.normal(3, 2, (2, rows, columns)))
    gain, shift, mean = random.normal(size=(3, columns))
    variance = random.uniform(0.5, 2, columns)
    parameters = parameter_of(backend, gain), parameter_of(backend, shift)
    weights = NormWeights(*parameters, backend.upload(mean), backend.upload(variance))
    norm, inputs, y = backend.sequences.norm(weights), backend.upload(x, fp32=False), stale(backend, rows, columns)

    def expected(mean, variance):
        return np.maximum((x - mean) / np.sqrt(variance + 1e-5) * gain + shift, 0)

    norm.forward(inputs, False, y)
    assert_close(backend, y, expected(mean, variance))
    norm.forward(inputs, True, y)
    assert_close(backend, y, expected(x.mean(0), x.var(0)))
    assert_close(backend, weights.running_mean, 0.9 * mean + 0.1 * x.mean(0), bf16=2e-5)
    assert_close(backend, weights.running_variance, 0.9 * variance + 0.1 * x.var(0, ddof=1), bf16=2e-5)

    output_delta = backend.upload(delta, fp32=False)
    input_delta = output_delta if in_place else stale(backend, rows, columns)
    norm.backward(inputs, y, output_delta, input_delta)
    for found, values in ((input_delta, x), (weights.gain.gradient, gain), (weights.shift.gradient, shift)):
        assert_close(backend, found, numerical_gradient(lambda: (expected(x.mean(0), x.var(0)) * delta).sum(), values))
        assert_zero_padding(found)
    assert_zero_padding(y)


def test_inference_on_the_cpu_does_not_load_numba():
    script = """
import sys
from aclib.backend.cpu import CpuBackend
from aclib.backend.ops.sequences import NormWeights
cpu = CpuBackend(1)
x, y = cpu.zeros(6, 8), cpu.zeros(6, 8)
cpu.sequences.images_to_rows(cpu.zeros(2, 3, 1, 8), x)
cpu.sequences.norm(NormWeights(cpu.parameter(8), cpu.parameter(8), cpu.zeros(8), cpu.zeros(8))).forward(x, False, y)
cpu.sequences.splice_times(y, 3, 1, cpu.zeros(6, 24))
cpu.sequences.add(x, y, y)
cpu.losses.sigmoid(y)
sys.exit("numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0
