import numpy as np
import pytest

from aclib.backend.cpu import CpuBackend
from aclib.backend.cuda.backend import CudaBackend

GIB = 1 << 30


@pytest.mark.parametrize("fp32", [False, True])
@pytest.mark.parametrize("columns", [1, 14, 33, 64, 65])
def test_a_row_takes_the_bytes_that_the_backend_says(backend, columns, fp32):
    assert backend.row_bytes(columns, fp32) == backend.zeros(3, columns, fp32=fp32).strides[0]


@pytest.mark.parametrize(
    ("lanes", "gpus", "free", "budget"),
    [
        ("", "", 79, 32),
        ("", "", 10, 4),
        ("4", "", 79, 8),
        ("4", "a b c d", 79, 32),
        ("3", "a b", 45, 16),
        ("x", "", 79, 32),
    ],
)
def test_lanes_on_one_gpu_share_its_memory(emulated_driver, monkeypatch, lanes, gpus, free, budget):
    monkeypatch.setenv("ACLIB_LANES", lanes)
    monkeypatch.setenv("ACLIB_GPUS", gpus)
    driver = emulated_driver()
    driver.total_bytes, driver.free_bytes = 80 * GIB, free * GIB
    assert CudaBackend(driver).memory_budget == budget * GIB


@pytest.mark.parametrize(("lanes", "memory", "budget"), [(1, 64, 2), (8, 64, 2), (8, 8, 0.5)])
def test_lanes_on_the_cpu_fit_the_machine_together(monkeypatch, lanes, memory, budget):
    monkeypatch.setenv("ACLIB_LANES", str(lanes))
    monkeypatch.setattr("aclib.backend.cpu.physical_bytes", lambda: memory * GIB)
    assert CpuBackend(1).memory_budget == budget * GIB


def test_a_large_matrix_reaches_the_gpu_in_parts(emulated_driver, monkeypatch):
    monkeypatch.setattr("aclib.backend.cuda.launch.VALUES_PER_TRANSFER", 100)
    driver, sizes = emulated_driver(), []
    driver.to_device = lambda values: sizes.append(values.size) or values.copy()
    backend, values = CudaBackend(driver), np.random.default_rng(0).normal(size=(7, 33)).astype(np.float32)
    np.testing.assert_array_equal(backend.download(backend.upload(values)), values)
    assert sizes == [99, 99, 33]
