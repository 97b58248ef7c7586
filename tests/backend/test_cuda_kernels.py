"""What can be checked of the GPU code with NVIDIA's compiler but no card."""

import ctypes
import importlib.util
import re
from pathlib import Path

import pytest

from aclib.backend.cuda.launch import KERNELS, compile_options, kernel_source
from tests.support.emulated_gpu import SIGNATURE


@pytest.fixture(scope="module")
def nvrtc():
    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations if package else []
    libraries = sorted(path for folder in folders for path in Path(folder).glob("*/lib/libnvrtc.so.*"))
    if not libraries:
        pytest.skip("NVRTC is not installed")
    for builtins in libraries[0].parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(libraries[0]))


@pytest.mark.parametrize(("architecture", "bf16"), [("sm_75", False), ("sm_90", True)])
@pytest.mark.parametrize("module", sorted(path.stem for path in KERNELS.glob("*.cu")))
def test_kernels_compile_to_machine_code_without_spills(nvrtc, module, architecture, bf16):
    source, program, size = kernel_source(module), ctypes.c_void_p(), ctypes.c_size_t()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), f"{module}.cu".encode(), 0, None, None) == 0
    options = [option.encode() for option in (*compile_options(bf16), f"-arch={architecture}", "--ptxas-options=-v")]
    status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(program, buffer := ctypes.create_string_buffer(size.value))
    log = buffer.value.decode()
    assert status == 0, log
    assert "warning" not in log
    assert set(re.findall(r"entry function '(\w+)'", log)) == set(dict(SIGNATURE.findall(source)))
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}, log
