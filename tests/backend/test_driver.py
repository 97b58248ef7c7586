"""The real driver, on stand-ins that keep the rules of CuPy and of cuDNN's front end."""

import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from aclib.backend import select_backend
from aclib.backend.cuda.driver import CupyDriver, GpuError
from aclib.core.errors import AclibError

DEFAULT_STREAM, MAIN_STREAM, SIDE_STREAM = 0, 1, 2
ARRAY = SimpleNamespace(data=SimpleNamespace(ptr=64), dtype=np.dtype(np.float32), shape=(1, 3, 3, 8))


class CurrentStream(threading.local):
    """As in CuPy, every thread starts on the default stream."""

    def __init__(self):
        self.stack = [DEFAULT_STREAM]


@pytest.fixture
def nvidia(monkeypatch, tmp_path):
    """Mocks of the libraries. CuPy's `zeros` returns the stream that it was called on."""
    cupy, cublas, cudnn, pathfinder = MagicMock(), MagicMock(), MagicMock(), MagicMock()
    current, streams = CurrentStream(), [MagicMock(ptr=MAIN_STREAM), MagicMock(ptr=SIDE_STREAM)]
    for stream in streams:
        stream.__enter__.side_effect = lambda ptr=stream.ptr: current.stack.append(ptr)
        stream.__exit__.side_effect = lambda *error: current.stack.pop() and None
    cupy.cuda.Stream.side_effect = streams
    cupy.cuda.Device.return_value.configure_mock(compute_capability="90", mem_info=(1 << 30, 1 << 31))
    cupy.cuda.runtime.getDeviceProperties.return_value = {"name": b"mock", "multiProcessorCount": 1}
    cupy.zeros.side_effect = lambda shape, dtype: current.stack[-1]
    cudnn.backend_version.return_value = 91100
    modules = {"cupy": cupy, "nvmath.bindings": MagicMock(cublas=cublas), "cudnn": cudnn, "cuda.pathfinder": pathfinder}
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
    return SimpleNamespace(cupy=cupy, cublas=cublas, cudnn=cudnn, pathfinder=pathfinder, main=streams[0], at=current)


def stream_of(driver):
    return driver.zeros((1,), np.float32)


def multiply(driver):
    driver.gemm(False, False, 8, 8, 8, 1, ARRAY, 8, ARRAY, 8, 0, ARRAY, 8)


def test_every_thread_works_on_the_drivers_stream(nvidia):
    driver = CupyDriver()
    with ThreadPoolExecutor(1) as other:
        assert other.submit(stream_of, driver).result() == stream_of(driver) == MAIN_STREAM
        other.submit(multiply, driver).result()
    assert nvidia.cublas.set_stream.call_args.args[1] == MAIN_STREAM
    assert nvidia.at.stack == [DEFAULT_STREAM], "a program's own use of CuPy must find its stream unchanged"


def test_another_threads_work_stays_out_of_a_capture_and_off_the_side_stream(nvidia):
    driver = CupyDriver()
    waiting = []

    def see_another_thread_wait():
        waiting.append(other.submit(stream_of, driver))
        with pytest.raises(TimeoutError):
            waiting[-1].result(0.05)

    with ThreadPoolExecutor(1) as other:
        with driver.on_side_stream():
            see_another_thread_wait()
            assert stream_of(driver) == SIDE_STREAM
        driver.capture(see_another_thread_wait)
    assert [call.result() for call in waiting] == [MAIN_STREAM, MAIN_STREAM]


@pytest.mark.parametrize(
    ("place", "action"),
    [
        ("cupy.zeros", stream_of),
        ("cupy.asarray", lambda driver: driver.to_device(np.ones(1))),
        ("cupy.RawModule.return_value.get_function", lambda driver: driver.compile("", ())("name")),
        ("cupy.RawModule.return_value.get_function.return_value", lambda driver: driver.compile("", ())("")(1, 1, ())),
        ("cublas.create", multiply),
        ("cublas.gemm_ex", multiply),
        ("main.synchronize", CupyDriver.synchronize),
        ("main.begin_capture", lambda driver: driver.capture(int)),
        ("main.end_capture", lambda driver: driver.capture(int)),
        ("main.end_capture.return_value.launch", lambda driver: driver.capture(int)()),
        ("pathfinder.load_nvidia_dynamic_lib", CupyDriver.load_cudnn),
        ("cudnn.create_handle", CupyDriver.load_cudnn),
        ("cudnn.pygraph", lambda driver: driver.load_cudnn().run("forward", ARRAY, ARRAY, ARRAY)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_error_of_the_libraries_is_one_line(nvidia, place, action):
    library, path = place.split(".", 1)
    getattr(nvidia, library).configure_mock(**{f"{path}.side_effect": Exception("STATUS_BAD\nand a long log")})
    with pytest.raises(AclibError) as caught:
        action(CupyDriver())
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):  # as a cluster's worker returns it
        assert str(error) == "the GPU failed (STATUS_BAD); give --device cpu"


def test_a_full_gpu_says_what_to_lower(nvidia):
    nvidia.cupy.zeros.side_effect = MemoryError
    with pytest.raises(AclibError, match=r"out of GPU memory.*--memory-budget"):
        stream_of(CupyDriver())


def test_a_failed_capture_ends_and_reports_its_first_error(nvidia):
    nvidia.cublas.gemm_ex.side_effect = Exception("the first")
    nvidia.main.end_capture.side_effect = Exception("the capture was invalidated")
    driver = CupyDriver()
    with pytest.raises(AclibError, match="the first"):
        driver.capture(lambda: multiply(driver))
    nvidia.main.end_capture.assert_called_once()


def test_auto_takes_the_cpu_when_the_gpu_fails_its_probe(nvidia, monkeypatch):
    nvidia.cupy.asarray.side_effect = nvidia.cupy.zeros.side_effect = Exception("no kernel image")
    monkeypatch.setattr("aclib.backend.cuda.probe.importlib", MagicMock())
    monkeypatch.setattr("aclib.backend.cuda.probe.ctypes", MagicMock())
    monkeypatch.setattr("aclib.backend.cuda.driver.shared_driver", cache(CupyDriver))
    assert select_backend("auto").description.startswith("cpu")
    with pytest.raises(AclibError, match=r"cannot use a GPU: no working GPU \(no kernel image\)"):
        select_backend("cuda")


def test_the_cuda_runtime_is_loaded_before_cudnn_needs_it(nvidia):
    load = nvidia.pathfinder.load_nvidia_dynamic_lib
    nvidia.cudnn.create_handle.side_effect = lambda: load.assert_called_once_with("cudart")
    CupyDriver().load_cudnn()
    nvidia.cudnn.create_handle.assert_called_once()


@pytest.mark.parametrize(
    ("capability", "version", "works"), [(61, 91100, 0), (70, 91400, 0), (70, 91002, 1), (75, 91100, 1)]
)
def test_cudnn_is_not_started_on_a_card_that_it_has_dropped(nvidia, capability, version, works):
    nvidia.cupy.cuda.Device.return_value.compute_capability = str(capability)
    nvidia.cudnn.backend_version.return_value = version
    if works:
        CupyDriver().load_cudnn()
    else:
        with pytest.raises(GpuError, match=r"too old.*<9\.11"):
            CupyDriver().load_cudnn()
    assert nvidia.cudnn.create_handle.call_count == works


@pytest.mark.parametrize("is_writable", [True, False])
def test_kernels_are_cached_elsewhere_only_if_home_is_unwritable(nvidia, monkeypatch, tmp_path, is_writable):
    home = tmp_path / "home"
    if not is_writable:
        home.touch()  # even root cannot make a folder inside a file
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("CUPY_CACHE_DIR")
    CupyDriver()
    assert ("CUPY_CACHE_DIR" not in os.environ) == is_writable
    assert os.access(os.environ.get("CUPY_CACHE_DIR", home / ".cupy/kernel_cache"), os.W_OK)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_told_what_to_do(nvidia):
    driver = CupyDriver()

    def use_it():
        with pytest.raises(AclibError, match=r"forked.*'spawn'"):
            stream_of(driver)

    child = multiprocessing.get_context("fork").Process(target=use_it, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0
    assert stream_of(driver) == MAIN_STREAM
