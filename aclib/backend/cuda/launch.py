"""The layout of device arrays, and calling kernels and products on them."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from aclib.backend.arrays import Array, Rows, Vector, round_up
from aclib.backend.cuda.driver import CupyDriver, Kernel
from aclib.backend.ops.conv import MOST_CHANNELS

KERNELS = Path(__file__).parent / "kernels"
THREADS, WARP = 256, 32
STRIPE, STRIPE_THREADS = 16, 512  # as in common.cuh
THREADS_PER_PROCESSOR = 1024
VALUES_PER_TRANSFER = 1 << 24
NULL = np.uint64(0)


def padded(size: int) -> int:
    """Tensor cores need multiples of 8, and gain a little more from multiples of 64."""
    return round_up(size, 64 if size > 32 else 8)


def pitch(array: Array) -> int:
    """Values from one row to the next. Vectors and matrices are padded with zeros; images are not."""
    return padded(array.shape[-1]) if array.ndim <= 2 else array.shape[-1]


def extent(array: Array) -> tuple[int, int, int]:
    """Rows, columns and pitch."""
    return array.size // array.shape[-1], array.shape[-1], pitch(array)


def eights(matrix: Rows) -> int:
    """Count the groups of eight values in a matrix, padding included. Most kernels give each group a thread."""
    return len(matrix) * pitch(matrix) // 8


def kernel_source(module: str) -> str:
    # One text, so that CuPy's cache notices a change in the header.
    return (KERNELS / "common.cuh").read_text() + (KERNELS / f"{module}.cu").read_text()


def compile_options(bf16: bool) -> tuple[str, ...]:
    return "--std=c++17", f"-DBF16={int(bf16)}"


class Launcher:
    def __init__(self, driver: CupyDriver, bf16: bool) -> None:
        self.driver = driver
        self.real = np.uint16 if bf16 else np.float32  # the working precision; bf16 is held as uint16
        self._module = cache(lambda module: driver.compile(kernel_source(module), compile_options(bf16)))
        self._kernel = cache(self._find_kernel)

    def _find_kernel(self, name: str) -> Kernel:
        module, kernel = name.split(".")
        return self._module(module)(kernel)

    def zeros(self, shape: tuple[int, ...], fp32: bool) -> Array:
        dtype = np.float32 if fp32 else self.real
        if len(shape) > 2:
            return self.driver.zeros(shape, dtype)
        return self.driver.zeros([padded(size) for size in shape], dtype)[tuple(slice(size) for size in shape)]

    def __call__(self, name: str, threads: int, *arguments: Any, block: int = THREADS) -> None:
        """Run `module.kernel` on at least this many threads. None is a null pointer."""
        self._kernel(name)((-(-threads // block),), (block,), tuple(map(_as_argument, arguments)))

    def by_stripes(self, name: str, matrix: Rows, *arguments: Any) -> None:
        """Run a kernel that sums columns, with a block for each stripe of them. It also gets the rows and the pitch."""
        threads = -(-pitch(matrix) // STRIPE) * STRIPE_THREADS
        self(name, threads, matrix, *arguments, len(matrix), pitch(matrix), block=STRIPE_THREADS)

    def over_pixels(self, name: str, work: int, *arguments: Any) -> None:
        """Run a kernel whose threads stride over pixels: enough to fill the device, and to cover one's channels."""
        enough = max(self.driver.processors * THREADS_PER_PROCESSOR, MOST_CHANNELS)
        self(name, min(work, enough), *arguments)

    def for_type(self, name: str, array: Array) -> str:
        """The variant of a kernel that suits an array which may be in either precision."""
        return f"{name}_exact" if array.dtype == np.float32 else name

    def write(self, out: Array, values: np.ndarray, mean: Vector = None, scale: Vector = None) -> None:
        """Store host values, or `(values - mean) * scale`.

        They pass through an fp32 copy on the device. A corpus goes in parts, or that copy would overrun its budget.
        """
        rows = max(1, VALUES_PER_TRANSFER // out.shape[1] if out.ndim == 2 else len(out))
        for first in range(0, len(out), rows):
            part = out[first : first + rows]
            packed = self.driver.to_device(np.ascontiguousarray(values[first : first + rows], np.float32))
            self(self.for_type("memory.unpack", part), part.size, packed, mean, scale, part, *extent(part))

    def read(self, array: Array) -> np.ndarray:
        packed = self.driver.zeros(array.shape, np.float32)
        self(self.for_type("memory.pack", array), array.size, array, packed, *extent(array))
        return self.driver.to_host(packed)

    def times(self, x: Rows, weights: Rows, out: Rows, transposed: bool) -> None:
        """`x @ weights`, or `x @ weights.T`. cuBLAS is column-major, so it sees every matrix transposed."""
        sizes = (pitch(out), len(x), pitch(x))
        self.driver.gemm(transposed, False, *sizes, 1, weights, pitch(weights), x, pitch(x), 0, out, pitch(out))

    def outer(self, left: Rows, right: Rows, out: Rows, alpha: float = 1, beta: float = 0) -> None:
        """`out = alpha * left.T @ right + beta * out`."""
        sizes = (pitch(right), pitch(left), len(left))
        self.driver.gemm(False, True, *sizes, alpha, right, pitch(right), left, pitch(left), beta, out, pitch(out))


class Workspace:
    """Device arrays without padding, by name. Each grows as needed, and is otherwise reused."""

    def __init__(self, launch: Launcher) -> None:
        self._launch = launch
        self._arrays: dict[str, Array] = {}

    def get(self, name: str, shape: tuple[int, ...], dtype: type | None = None) -> Array:
        """Return an array of this shape, in the working precision unless `dtype` is given."""
        size = math.prod(shape)
        if name not in self._arrays or len(self._arrays[name]) < size:
            self._arrays[name] = self._launch.driver.zeros((size,), dtype or self._launch.real)
        return self._arrays[name][:size].reshape(shape)


def _as_argument(value: Any) -> Any:
    if isinstance(value, int):
        return np.int32(value)
    if isinstance(value, float):
        return np.float32(value)
    return NULL if value is None else value
