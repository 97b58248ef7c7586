"""The CUDA backend: bf16 products with fp32 master weights, fused kernels, and one graph per training step."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property

import numpy as np

from aclib.backend.arrays import Array, Clock
from aclib.backend.base import Backend, Report
from aclib.backend.cuda.conv import CudaConv
from aclib.backend.cuda.dense import CudaDense
from aclib.backend.cuda.driver import CupyDriver
from aclib.backend.cuda.launch import Launcher, padded
from aclib.backend.cuda.losses import CudaLosses
from aclib.backend.cuda.mixtures import CudaMixtures
from aclib.backend.cuda.scenes import CudaScenes
from aclib.backend.cuda.sequences import CudaSequences
from aclib.backend.cuda.updates import CudaUpdates
from aclib.backend.memory import default_budget, lanes_on_gpu
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError

STEPS_BETWEEN_REPORTS = 500  # each report waits for the device


class CudaBackend(Backend):
    def __init__(self, driver: CupyDriver, precision: str = "auto") -> None:
        if precision == "bf16" and not driver.has_bf16:
            raise AclibError(f"{driver.name} has no bf16; give --precision fp32")
        bf16 = driver.has_bf16 and precision != "fp32"
        self._driver = driver
        self._launch = Launcher(driver, bf16)
        self.description = f"cuda ({driver.name}, {'bf16' if bf16 else 'fp32'})"
        self.bytes_per_value = 2 if bf16 else 4
        self.memory_budget = default_budget(driver.total_bytes, driver.free_bytes, lanes_on_gpu())

    @cached_property
    def dense(self) -> CudaDense:
        return CudaDense(self._launch)

    @cached_property
    def losses(self) -> CudaLosses:
        return CudaLosses(self._launch)

    @cached_property
    def updates(self) -> CudaUpdates:
        return CudaUpdates(self._launch)

    @cached_property
    def conv(self) -> CudaConv:
        return CudaConv(self._launch)

    @cached_property
    def sequences(self) -> CudaSequences:
        return CudaSequences(self._launch)

    @cached_property
    def scenes(self) -> CudaScenes:
        return CudaScenes(self._launch)

    @cached_property
    def mixtures(self) -> CudaMixtures:
        return CudaMixtures(self._launch)

    def zeros(self, *shape: int, fp32: bool = False) -> Array:
        return self._launch.zeros(shape, fp32)

    def row_bytes(self, columns: int, fp32: bool = False) -> int:
        return super().row_bytes(padded(columns), fp32)

    def write(self, out: Array, values: np.ndarray) -> None:
        self._launch.write(out, values)

    def integers(self, values: np.ndarray) -> Array:
        return self._driver.to_device(np.ascontiguousarray(values))

    def download(self, array: Array) -> Matrix:
        return self._launch.read(array)

    def repeat(self, step: Callable[[], None], count: int, clock: Clock, report: Report = int) -> None:
        def whole_step() -> None:
            step()
            self._driver.join()
            self._launch("memory.tick", 1, clock.position)

        whole_step()  # compiles and allocates, which a capture may not
        report(1)
        if count > 1:
            replay = self._driver.capture(whole_step)
            for done in range(1, count, STEPS_BETWEEN_REPORTS):
                steps = min(STEPS_BETWEEN_REPORTS, count - done)
                for _ in range(steps):
                    replay()
                self._driver.synchronize()
                report(steps)

    def on_side_stream(self) -> AbstractContextManager[None]:
        return self._driver.on_side_stream()
