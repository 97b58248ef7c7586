"""Everything that touches CuPy, cuBLAS or a stream. The rest of the backend is shapes and kernel arguments."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aclib.backend.arrays import Array

if TYPE_CHECKING:
    from aclib.backend.cuda.cudnn import Convolutions

FIRST_WITH_BF16 = 80  # compute capability of Ampere
CUDA_TYPES = {np.dtype(np.float32): 0, np.dtype(np.uint16): 14}  # CUDA_R_32F, and CUDA_R_16BF held as uint16
CUBLAS_WORKSPACE_BYTES = 32 << 20  # what NVIDIA recommends for Hopper
Kernel = Callable[[tuple[int], tuple[int], tuple[Any, ...]], None]


class CupyDriver:
    def __init__(self) -> None:
        import cupy

        # CuPy's own cuBLAS wrappers refuse to run while a stream is captured.
        from nvmath.bindings import cublas

        self._cupy, self._cublas = cupy, cublas
        device = cupy.cuda.Device()
        properties = cupy.cuda.runtime.getDeviceProperties(device.id)
        self.name: str = properties["name"].decode()
        self.processors: int = properties["multiProcessorCount"]
        self.has_bf16 = int(device.compute_capability) >= FIRST_WITH_BF16
        self.free_bytes: int = device.mem_info[0]
        self._main, self._side = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
        self._main.use()
        self._forked = False
        self._handles: dict[int, tuple[int, Array]] = {}

    @cached_property
    def convolutions(self) -> "Convolutions":
        from aclib.backend.cuda.cudnn import Convolutions

        return Convolutions(self._current_stream, lambda size: self.zeros((size,), np.uint8))

    def zeros(self, shape: Sequence[int], dtype: type) -> Array:
        return self._cupy.zeros(shape, dtype)

    def to_device(self, values: np.ndarray) -> Array:
        return self._cupy.asarray(values)

    def to_host(self, array: Array) -> np.ndarray:
        return array.get()

    def compile(self, source: str, options: tuple[str, ...]) -> Callable[[str], Kernel]:
        """CuPy caches the compiled code under the user's home."""
        return self._cupy.RawModule(code=source, options=options).get_function

    def gemm(
        self, transpose_a: bool, transpose_b: bool, m: int, n: int, k: int,
        alpha: float, a: Array, lda: int, b: Array, ldb: int, beta: float, c: Array, ldc: int,
    ) -> None:  # fmt: skip
        """cublasGemmEx, column-major, accumulating in fp32. bf16 operands take the tensor cores."""
        factors = np.array([alpha, beta], np.float32)
        self._cublas.gemm_ex(
            self._handle(), int(transpose_a), int(transpose_b), m, n, k,
            factors.ctypes.data, a.data.ptr, CUDA_TYPES[a.dtype], lda, b.data.ptr, CUDA_TYPES[b.dtype], ldb,
            factors[1:].ctypes.data, c.data.ptr, CUDA_TYPES[c.dtype], ldc,
            self._cublas.ComputeType.COMPUTE_32F, self._cublas.GemmAlgo.DEFAULT,
        )  # fmt: skip

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """Record `work` as a CUDA graph without running it, and return the function that launches it."""
        self._main.begin_capture()
        try:
            work()
        finally:
            self.join()
            graph = self._main.end_capture()
        return lambda: graph.launch(self._main)

    @contextmanager
    def on_side_stream(self) -> Iterator[None]:
        self._wait(self._side, self._main)
        self._forked = True
        self._side.use()
        try:
            yield
        finally:
            self._main.use()

    def join(self) -> None:
        if self._forked:
            self._wait(self._main, self._side)
            self._forked = False

    def synchronize(self) -> None:
        self._main.synchronize()

    def _current_stream(self) -> int:
        """Ours in the thread that made this driver, and the default stream in any other."""
        return self._cupy.cuda.get_current_stream().ptr

    def _handle(self) -> int:
        """A cuBLAS handle and workspace per stream, so that products on two streams can overlap."""
        stream = self._current_stream()
        if stream not in self._handles:
            handle, workspace = self._cublas.create(), self._cupy.empty(CUBLAS_WORKSPACE_BYTES, np.uint8)
            self._cublas.set_stream(handle, stream)  # resets the workspace, so it comes first
            self._cublas.set_workspace(handle, workspace.data.ptr, CUBLAS_WORKSPACE_BYTES)
            self._handles[stream] = handle, workspace
        return self._handles[stream][0]

    def _wait(self, waiting: Any, working: Any) -> None:
        waiting.wait_event(working.record(self._cupy.cuda.Event(disable_timing=True)))


@cache
def shared_driver() -> CupyDriver:
    """One per process, because it makes its stream the current one."""
    return CupyDriver()
