"""Everything that touches CuPy, cuBLAS or a stream. The rest of the backend is shapes and kernel arguments."""

import atexit
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np

from aclib.backend.arrays import Array
from aclib.backend.cuda.cudnn import Cudnn
from aclib.core.errors import AclibError, cause_of

FIRST_WITH_BF16 = 80  # compute capability of Ampere
CUDA_TYPES = {np.dtype(np.float32): 0, np.dtype(np.uint16): 14}  # CUDA_R_32F, and CUDA_R_16BF held as uint16
CUBLAS_WORKSPACE_BYTES = 32 << 20  # what NVIDIA recommends for Hopper
CUPY_CACHE = "~/.cupy/kernel_cache"
Kernel = Callable[[tuple[int], tuple[int], tuple[Any, ...]], None]


class GpuError(AclibError):
    """A failure of the GPU or of one of NVIDIA's libraries. Whoever has another way to go on needs only its cause."""

    def __init__(self, cause: str, advice: str = "give --device cpu") -> None:
        super().__init__(cause, advice)
        self.cause = cause
        self.advice = advice

    def __str__(self) -> str:
        return f"the GPU failed ({self.cause}); {self.advice}"


class CupyDriver:
    """One GPU. Any thread may call it: all work goes to the same streams, in the order of the calls."""

    def __init__(self) -> None:
        _find_room_for_kernels()
        import cupy

        # CuPy's own cuBLAS wrappers refuse to run while a stream is captured.
        from nvmath.bindings import cublas

        self._cupy = cupy
        self._cublas = cublas
        self._device = cupy.cuda.Device()
        properties = cupy.cuda.runtime.getDeviceProperties(self._device.id)
        self.name: str = properties["name"].decode()
        self.processors: int = properties["multiProcessorCount"]
        self._capability = int(self._device.compute_capability)
        self.has_bf16 = self._capability >= FIRST_WITH_BF16
        self.free_bytes, self.total_bytes = self._device.mem_info

        self._main = cupy.cuda.Stream(non_blocking=True)
        self._side = cupy.cuda.Stream(non_blocking=True)
        self._stream = self._main
        self._side_has_work = False
        self._handles: dict[int, tuple[int, Array]] = {}
        self._process = os.getpid()
        self._lock = threading.RLock()

    def load_cudnn(self) -> Cudnn:
        with self._calling():
            return Cudnn(self._capability, self._calling, lambda size: self.zeros((size,), np.uint8))

    def zeros(self, shape: Sequence[int], dtype: type) -> Array:
        with self._calling():
            return self._cupy.zeros(shape, dtype)

    def to_device(self, values: np.ndarray) -> Array:
        with self._calling():
            return self._cupy.asarray(values)

    def to_host(self, array: Array) -> np.ndarray:
        with self._calling():
            return array.get()

    def compile(self, source: str, options: tuple[str, ...]) -> Callable[[str], Kernel]:
        """Return a function that finds a kernel of `source` by its name."""
        with self._calling():
            module = self._cupy.RawModule(code=source, options=options)

        def find(name: str) -> Kernel:
            with self._calling():
                kernel = module.get_function(name)  # CuPy compiles only now

            def launch(grid: tuple[int], block: tuple[int], arguments: tuple[Any, ...]) -> None:
                with self._calling():
                    kernel(grid, block, arguments)

            return launch

        return find

    def gemm(
        self, transpose_a: bool, transpose_b: bool, m: int, n: int, k: int,
        alpha: float, a: Array, lda: int, b: Array, ldb: int, beta: float, c: Array, ldc: int,
    ) -> None:  # fmt: skip
        """Call cublasGemmEx, which is column-major, accumulating in fp32. bf16 operands take the tensor cores."""
        factors = np.array([alpha, beta], np.float32)
        with self._calling() as stream:
            self._cublas.gemm_ex(
                self._cublas_handle(stream), int(transpose_a), int(transpose_b), m, n, k,
                factors.ctypes.data, a.data.ptr, CUDA_TYPES[a.dtype], lda, b.data.ptr, CUDA_TYPES[b.dtype], ldb,
                factors[1:].ctypes.data, c.data.ptr, CUDA_TYPES[c.dtype], ldc,
                self._cublas.ComputeType.COMPUTE_32F, self._cublas.GemmAlgo.DEFAULT,
            )  # fmt: skip

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """Record `work` as a CUDA graph without running it, and return the function that launches it."""
        with self._exclusive():
            with self._calling():
                self._main.begin_capture()
            try:
                work()
            except BaseException:
                with suppress(GpuError):  # a capture that failed cannot end well, and the first error says more
                    self._end_capture()
                raise
            graph = self._end_capture()

        def replay() -> None:
            with self._calling():
                graph.launch(self._main)

        return replay

    @contextmanager
    def on_side_stream(self) -> Iterator[None]:
        with self._exclusive():
            self._wait(self._side, self._main)
            self._side_has_work = True
            self._stream = self._side
            try:
                yield
            finally:
                self._stream = self._main

    def join(self) -> None:
        """Make later work on the main stream wait for the side stream."""
        with self._exclusive():
            if self._side_has_work:
                self._side_has_work = False
                self._wait(self._main, self._side)

    def synchronize(self) -> None:
        with self._calling():
            self._main.synchronize()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Keep other threads out, whose work would otherwise land in our capture or on our side stream."""
        if os.getpid() != self._process:
            raise GpuError(
                "CUDA does not work in a process that was forked after it started",
                "start processes with multiprocessing's 'spawn' method, or load the model with device='cpu'",
            )
        with self._lock:
            yield

    @contextmanager
    def _calling(self) -> Iterator[int]:
        """Wrap a call into NVIDIA's libraries, and yield the pointer of the stream that it is to use.

        CuPy keeps the current device and stream per thread, so they are set for each call, and restored after it.
        """
        with self._exclusive():
            try:
                with self._device, self._stream:
                    yield self._stream.ptr
            except AclibError:
                raise
            except MemoryError:
                advice = "lower --memory-budget, --batch-size, --lanes or the model's size, or give --device cpu"
                raise GpuError("out of GPU memory", advice) from None
            except Exception as error:  # the libraries' errors share no narrower class
                raise GpuError(cause_of(error)) from None

    def _end_capture(self) -> Any:
        with self._calling():
            try:
                self.join()
            finally:
                graph = self._main.end_capture()
        return graph

    def _cublas_handle(self, stream: int) -> int:
        """Each stream has its own handle and workspace, so that products on two streams can overlap."""
        if stream not in self._handles:
            handle = self._cublas.create()
            workspace = self._cupy.empty(CUBLAS_WORKSPACE_BYTES, np.uint8)
            self._cublas.set_stream(handle, stream)  # resets the workspace, so it comes first
            self._cublas.set_workspace(handle, workspace.data.ptr, CUBLAS_WORKSPACE_BYTES)
            self._handles[stream] = handle, workspace
        return self._handles[stream][0]

    def _wait(self, waiting: Any, working: Any) -> None:
        with self._calling():
            waiting.wait_event(working.record(self._cupy.cuda.Event(disable_timing=True)))


@cache
def shared_driver() -> CupyDriver:
    """Return the process's one driver, so that all backends share its streams and cuBLAS workspaces."""
    return CupyDriver()


def _find_room_for_kernels() -> None:
    """Give CuPy a temporary cache if it cannot write to its usual one, which it creates while it is imported."""
    if "CUPY_CACHE_DIR" in os.environ:
        return
    usual = os.path.expanduser(CUPY_CACHE)
    with suppress(OSError):
        os.makedirs(usual, exist_ok=True)
    if not os.access(usual, os.W_OK | os.X_OK):
        room = tempfile.TemporaryDirectory(prefix="aclib-kernels-")
        os.environ["CUPY_CACHE_DIR"] = room.name
        atexit.register(room.cleanup)
