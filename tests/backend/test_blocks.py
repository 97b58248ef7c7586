"""A single block, for every shape of pooling window."""

import logging

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from aclib.backend.cpu import CpuBackend
from aclib.backend.cuda.backend import CudaBackend
from aclib.backend.cuda.driver import GpuError
from aclib.backend.ops.conv import BlockWeights, Pooling
from tests.support.gradients import assert_close, numerical_gradient, parameter_of, plain_clock, rounded
from tests.support.oracles import convolve

POOLINGS = [Pooling(1, 2), Pooling(2, 1), Pooling(2, 2), Pooling(1, 1)]


def random_block(backend, inputs, outputs, pooling):
    """Return a block, its weights on the device, and their values in float64."""
    random = np.random.default_rng(0)
    values = {
        "gain": random.uniform(0.6, 1.5, inputs),
        "shift": random.normal(0, 0.3, inputs),
        "running_mean": random.normal(0, 0.3, inputs),
        "running_variance": random.uniform(0.6, 1.5, inputs),
        "weights": rounded(backend, random.normal(size=(outputs, 3, 3, inputs)) / np.sqrt(9 * inputs)),
        "bias": random.normal(0, 0.3, outputs),
        "slopes": random.normal(0.1, 0.3, outputs),
    }
    arrays = {
        name: backend.upload(each) if name.startswith("running") else parameter_of(backend, each, name == "weights")
        for name, each in values.items()
    }
    return backend.conv.block(BlockWeights(**arrays), pooling), arrays, values


def frozen_rounding(backend):
    """Return a function that adds each stage's first rounding error to it, at every call.

    So the oracle picks the same winners as bf16 does, and is still smooth enough for numerical gradients.
    """
    errors = {}

    def store(stage, values):
        if stage not in errors:
            errors[stage] = rounded(backend, values) - values
        return values + errors[stage]

    return store


def expected_output(x, values, training, pooling, store=lambda stage, values: values):
    mean = x.mean((0, 1, 2)) if training else values["running_mean"]
    variance = x.var((0, 1, 2)) if training else values["running_variance"]
    normalized = (x - mean) / np.sqrt(variance + 1e-5) * values["gain"] + values["shift"]
    if x.shape[3] == 1:  # one kernel does it all, and stores nothing on the way
        z = convolve(normalized, values["weights"]) + values["bias"]
    else:
        z = store("convolved", convolve(store("normalized", normalized), values["weights"])) + values["bias"]
    z = np.where(z < 0, values["slopes"] * z, z)
    windows = sliding_window_view(z, pooling, (1, 2))[:, :: pooling.time, :: pooling.frequency]
    windows = windows.reshape(*windows.shape[:4], -1)
    winners = (windows - 1e-5 * np.arange(windows.shape[4])).argmax(axis=4, keepdims=True)  # the first wins a tie
    return np.take_along_axis(windows, winners, axis=4)[..., 0]


def check_inference(backend, inputs, pooling):
    block, _, values = random_block(backend, inputs, 16, pooling)
    x = rounded(backend, np.random.default_rng(1).normal(size=(2, 13, 7, inputs)))
    expected = expected_output(x, values, False, pooling)
    block.forward(backend.upload(x, fp32=False), False, y := backend.zeros(*expected.shape))
    assert_close(backend, y, expected)


@pytest.mark.parametrize("pooling", POOLINGS, ids=str)
@pytest.mark.parametrize("inputs", [1, 8])
def test_inference(backend, inputs, pooling):
    check_inference(backend, inputs, pooling)


@pytest.mark.parametrize("pooling", POOLINGS, ids=str)
@pytest.mark.parametrize("inputs", [1, 8])
def test_inference_in_numpy(monkeypatch, inputs, pooling):
    monkeypatch.setattr("aclib.backend.cpu.numpy_block.VALUES_AT_ONCE", 2000)
    check_inference(CpuBackend(1, brief=True), inputs, pooling)


@pytest.mark.parametrize("pooling", POOLINGS, ids=str)
@pytest.mark.parametrize("inputs", [1, 8])
def test_training_and_gradients(backend, inputs, pooling):
    check_training(backend, inputs, 8, pooling)


def check_training(backend, inputs, outputs, pooling):
    block, arrays, values = random_block(backend, inputs, outputs, pooling)
    random = np.random.default_rng(1)
    x = rounded(backend, random.normal(0.5, 1, (2, 5, 5, inputs)))
    store = frozen_rounding(backend)
    expected = expected_output(x, values, True, pooling, store)
    delta = rounded(backend, random.normal(size=expected.shape))
    images, y = backend.upload(x, fp32=False), backend.zeros(*expected.shape)
    input_delta = backend.zeros(*x.shape) if inputs > 1 else None
    output_delta = backend.upload(delta, fp32=False)

    def step():
        block.forward(images, True, y)
        block.backward(images, y, output_delta, input_delta)

    backend.repeat(step, 2, plain_clock(backend))  # a GPU captures the second
    assert_close(backend, y, expected)

    def loss():
        return (expected_output(x, values, True, pooling, store) * delta).sum()

    for name in ("gain", "shift", "weights", "bias", "slopes"):
        assert_close(backend, arrays[name].gradient, numerical_gradient(loss, values[name]), bf16=0.01)
    if inputs > 1:
        assert_close(backend, input_delta, numerical_gradient(loss, x), bf16=0.01)


@pytest.mark.parametrize(
    ("fault", "precision"),
    [
        ("missing", "bf16"),
        ("refuses our shapes", "fp32"),
        ("refuses our weight_gradient", "bf16"),
        ("wrong forward", "fp32"),
        ("wrong input_gradient", "fp32"),
        ("wrong weight_gradient", "fp32"),
    ],
)
def test_training_goes_on_with_cublas_when_cudnn_fails(emulated_driver, monkeypatch, caplog, fault, precision):
    monkeypatch.setattr("aclib.backend.cuda.conv.PATCH_VALUES_AT_ONCE", 1500)
    monkeypatch.setattr("aclib.backend.cuda.convolutions.log", logging.getLogger("under test"))
    caplog.set_level(logging.INFO)
    driver = emulated_driver()
    working = driver.run

    def run(kind, first, second, out):
        is_ours = first.shape[1] == 5  # and not the backend's own test computation
        if fault == "missing" or (is_ours and fault in ("refuses our shapes", f"refuses our {kind}")):
            raise GpuError("no engine")
        if fault != f"wrong {kind}":
            working(kind, first, second, out)

    driver.run = run
    check_training(CudaBackend(driver, precision), 8, 16, Pooling(1, 2))
    cause = "a wrong answer to a test computation" if "wrong" in fault else "no engine"
    assert caplog.messages == [f"convolving with cuBLAS, since cuDNN failed ({cause})"]


def test_inference_never_loads_cudnn(emulated_driver):
    driver = emulated_driver()
    driver.load_cudnn = lambda: pytest.fail("cuDNN was loaded")
    check_inference(CudaBackend(driver), 8, Pooling(1, 2))
