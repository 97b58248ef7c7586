"""The CPU backend: NumPy, BLAS and Numba."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np

from aclib.backend.arrays import Array, Clock
from aclib.backend.base import Backend, Report
from aclib.backend.cpu.dense import CpuDense
from aclib.backend.cpu.losses import CpuLosses
from aclib.backend.cpu.mixtures import CpuMixtures
from aclib.backend.cpu.updates import CpuUpdates
from aclib.backend.cpu.workers import Workers, one_blas_thread
from aclib.backend.memory import default_budget, lanes_on_machine
from aclib.backend.ops.conv import ConvOps
from aclib.backend.ops.scenes import SceneOps
from aclib.backend.ops.sequences import SequenceOps
from aclib.core.arrays import Matrix
from aclib.core.scratch import aligned_zeros, physical_bytes
from aclib.parallel.jobs import usable_cores

LARGEST_DEFAULT_BUDGET = 2 << 30


class CpuBackend(Backend):
    bytes_per_value = 4

    def __init__(self, threads: int | None = None, brief: bool = False) -> None:
        """A `brief` process prefers starting soon to running fast."""
        self._brief = brief
        self._workers = Workers(threads or usable_cores())
        self.description = f"cpu ({self._workers.count} thread{'s' * (self._workers.count > 1)})"
        memory = physical_bytes()  # all of it counts as free, since the system gives up its file cache when asked
        self.memory_budget = min(default_budget(memory, memory, lanes_on_machine()), LARGEST_DEFAULT_BUDGET)

    @cached_property
    def dense(self) -> CpuDense:
        return CpuDense(self._workers)

    @cached_property
    def losses(self) -> CpuLosses:
        return CpuLosses()

    @cached_property
    def updates(self) -> CpuUpdates:
        return CpuUpdates(self._workers)

    @cached_property
    def conv(self) -> ConvOps:
        from aclib.backend.cpu.conv import CpuConv

        return CpuConv(self._workers, self._brief)

    @cached_property
    def sequences(self) -> SequenceOps:
        from aclib.backend.cpu.sequences import CpuSequences

        return CpuSequences()

    @cached_property
    def scenes(self) -> SceneOps:
        from aclib.backend.cpu.scenes import CpuScenes

        return CpuScenes(self._workers)

    @cached_property
    def mixtures(self) -> CpuMixtures:
        return CpuMixtures(self._workers)

    def alone(self) -> Backend | None:
        return CpuBackend(1, self._brief) if self._workers.count > 1 else None

    def zeros(self, *shape: int, fp32: bool = False) -> Array:
        return aligned_zeros(shape)

    def write(self, out: Array, values: np.ndarray) -> None:
        out[...] = values

    def integers(self, values: np.ndarray) -> Array:
        return values.copy()

    def download(self, array: Array) -> Matrix:
        return np.array(array, np.float32)

    def repeat(self, step: Callable[[], None], count: int, clock: Clock, report: Report = int) -> None:
        # The trainer reports divergence itself. BLAS is held to one thread here, and not anew for each operation.
        with np.errstate(all="ignore"), one_blas_thread():
            for _ in range(count):
                step()
                clock.position[0] += 1
                report(1)

    def on_side_stream(self) -> AbstractContextManager[None]:
        return nullcontext()
