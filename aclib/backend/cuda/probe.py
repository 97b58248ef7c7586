"""Finding out whether a GPU really works, without importing CuPy where it is absent."""

import ctypes
import importlib.util

import numpy as np

from aclib.backend.arrays import Clock
from aclib.backend.base import Backend
from aclib.backend.ops.dense import Activation
from aclib.core.errors import AclibError, cause_of

INSTALL_ADVICE = (
    "With an NVIDIA card and driver, install the extra for the CUDA version that nvidia-smi shows: "
    "pip install '.[cuda12]' or '.[cuda13]' in aclib's checkout"
)


class GpuUnavailableError(Exception):
    """Why there is no GPU to use. `--device auto` goes on with the CPU."""


def working_gpu(precision: str) -> Backend:
    if importlib.util.find_spec("cupy") is None:
        raise GpuUnavailableError("CuPy is not installed")
    try:
        ctypes.CDLL("libcuda.so.1")  # far quicker to miss than CuPy is to import
    except OSError:
        raise GpuUnavailableError("no NVIDIA driver is installed") from None
    from aclib.backend.cuda.backend import CudaBackend
    from aclib.backend.cuda.driver import GpuError, shared_driver

    try:
        backend = CudaBackend(shared_driver(), precision)
        check_arithmetic(backend)
    except GpuError as error:
        raise GpuUnavailableError(f"no working GPU ({error.cause})") from None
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
