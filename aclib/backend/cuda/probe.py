"""Finding out whether a GPU really works, without importing CuPy where it is absent."""

import ctypes
import importlib.util
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aclib.backend.arrays import Clock
from aclib.backend.base import Backend
from aclib.backend.ops.dense import Activation
from aclib.core.errors import AclibError, cause_of

if TYPE_CHECKING:
    from aclib.backend.cuda.launch import Launcher

INSTALL_ADVICE = (
    "With an NVIDIA card and driver, install the extra for the CUDA version that nvidia-smi shows: "
    "pip install '.[cuda12]' or '.[cuda13]' in aclib's checkout"
)


class GpuUnavailableError(Exception):
    pass


def working_gpu(precision: str) -> Backend:
    if importlib.util.find_spec("cupy") is None:
        raise GpuUnavailableError("CuPy is not installed")
    try:
        ctypes.CDLL("libcuda.so.1")  # far quicker to miss than CuPy is to import
    except OSError:
        raise GpuUnavailableError("no NVIDIA driver is installed") from None
    try:
        from aclib.backend.cuda.backend import CudaBackend
        from aclib.backend.cuda.driver import shared_driver

        backend = CudaBackend(shared_driver(), precision)
        check_arithmetic(backend)
    except (AclibError, GpuUnavailableError):
        raise
    except Exception as error:  # drivers, loaders and compilers each fail in their own way
        raise GpuUnavailableError(f"no working GPU ({cause_of(error)})") from None
    return backend


def check_arithmetic(backend: Backend) -> None:
    """Train one small layer for three steps: products, kernels, both streams and a captured graph."""
    random = np.random.default_rng(0)
    x, start = random.normal(size=(16, 24)), random.normal(size=(12, 24)) / 5
    rates = backend.upload(np.full(3, 0.02))
    clock = Clock(backend.integers(np.zeros(1, np.int32)), rates, rates, backend.integers(np.zeros(3, np.uint32)))
    inputs, weights = backend.upload(x, fp32=False), backend.parameter(12, 24, in_products=True)
    backend.assign(weights, start)
    bias, outputs = backend.zeros(12, fp32=True), backend.zeros(16, 12)

    def step() -> None:
        backend.dense.affine(inputs, weights.operand, bias, Activation.RELU, outputs)
        with backend.on_side_stream():
            backend.dense.weight_gradient(outputs, inputs, weights.gradient)
            backend.updates.sgd(weights, None, 0, 0, clock)

    backend.repeat(step, 3, clock)
    expected = start
    for _ in range(3):
        expected = expected - 0.02 * np.maximum(x @ expected.T, 0).T @ x
    if not np.allclose(backend.download(weights.value), expected, atol=0.02):
        raise GpuUnavailableError("the GPU gave a wrong answer to a test computation")


def check_convolutions(launch: "Launcher") -> None:
    """cuDNN loads only to train a CNN, so it has a check of its own: a convolution and both its gradients."""
    random = np.random.default_rng(0)
    x, weights, delta = (random.normal(size=shape) for shape in ((2, 6, 5, 8), (16, 3, 3, 8), (2, 6, 5, 16)))
    x_patches, delta_patches = (
        sliding_window_view(np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), (1, 2)) for images in (x, delta)
    )
    for kind, operands, expected in (
        ("forward", (x, weights), np.einsum("nhwcij,kijc->nhwk", x_patches, weights)),
        ("input_gradient", (delta, weights), np.einsum("nhwkij,kijc->nhwc", delta_patches, weights[:, ::-1, ::-1])),
        ("weight_gradient", (x, delta), np.einsum("nhwcij,nhwk->kijc", x_patches, delta)),
    ):
        arrays = [launch.zeros(values.shape, fp32=False) for values in (*operands, expected)]
        for array, values in zip(arrays, operands, strict=False):
            launch.write(array, values)
        launch.driver.convolutions.run(kind, *arrays)
        if not np.allclose(launch.read(arrays[-1]), expected, atol=0.05 * expected.std()):
            raise AclibError("cuDNN gave a wrong answer to a test computation; give --device cpu")
