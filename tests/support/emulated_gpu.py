"""A stand-in for the CUDA driver: the real kernels compiled for the CPU, and cuBLAS and cuDNN in NumPy."""

import ctypes
import hashlib
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tests.support import oracles

HEADER = Path(__file__).with_name("cuda_on_host.h")
SIGNATURE = re.compile(r"^KERNEL\s+(?:__launch_bounds__\(\w+\)\s+)?(\w+)\(([^)]*)\)", re.MULTILINE)
TYPES = {"float": np.float32, "int": np.int32, "unsigned": np.uint32, "unsigned char": np.uint8}


def widen(array):
    return (array.astype(np.uint32) << 16).view(np.float32) if array.dtype == np.uint16 else array


def narrow_into(out, values):
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    out[...] = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 if out.dtype == np.uint16 else values


def column_major(array, rows, columns, leading):
    """What cuBLAS would see at this pointer, which must lie within its allocation."""
    assert leading >= rows
    assert array.ctypes.data % 16 == leading % 8 == 0
    owner = array if array.base is None else array.base
    assert array.ctypes.data + ((columns - 1) * leading + rows) * array.itemsize <= owner.ctypes.data + owner.nbytes
    return as_strided(array, (rows, columns), (array.itemsize, leading * array.itemsize))


class EmulatedDriver:
    name, processors = "emulated", 1
    free_bytes = total_bytes = 1 << 30

    def __init__(self, build_folder, has_bf16=True):
        self.has_bf16, self._folder = has_bf16, build_folder
        self._recording, self._deferred, self._is_aside = None, [], False

    def zeros(self, shape, dtype):
        assert self._recording is None, "allocation during a capture"
        return np.zeros(shape, dtype)

    def to_device(self, values):
        assert self._recording is None, "a transfer during a capture"
        return values.copy()

    def to_host(self, array):
        assert self._recording is None, "a transfer during a capture"
        assert not self._deferred
        return array.copy()

    def compile(self, source, options):
        kernels = dict(SIGNATURE.findall(source))
        launchers = "".join(
            f'extern "C" bool launch_{name}(int g, int b, void** v) {{ return host::launch({name}, g, b, v); }}'
            for name in kernels
        )
        text = HEADER.read_text() + source + launchers
        library = self._folder / f"{hashlib.sha256(repr((text, options)).encode()).hexdigest()[:16]}.so"
        if not library.exists():
            flags = ["-O1", "-shared", "-fPIC", "-fno-strict-aliasing", "-fno-gnu-unique", "-Wl,-Bsymbolic"]
            subprocess.run(["g++", *options, *flags, "-o", library, "-xc++", "-"], input=text, text=True, check=True)
        loaded = ctypes.CDLL(str(library))
        types = TYPES | {"real": np.uint16 if "-DBF16=1" in options else np.float32}
        return lambda name: self._kernel(getattr(loaded, f"launch_{name}"), name, kernels[name].split(","), types)

    def _kernel(self, function, name, parameters, types):
        function.restype = ctypes.c_bool

        def launch(grid, block, arguments):
            assert grid[0] > 0
            values = []
            for parameter, argument in zip(parameters, arguments, strict=True):
                wanted = types[" ".join(parameter.replace("const", "").replace("*", " ").split()[:-1])]
                is_null = "*" in parameter and isinstance(argument, np.uint64)
                assert is_null or argument.dtype == wanted, (name, parameter, argument.dtype)
                assert is_null or isinstance(argument, np.ndarray) == ("*" in parameter), (name, parameter)
                values.append(np.array(argument.ctypes.data if isinstance(argument, np.ndarray) else argument))

            def run(arguments=arguments):
                pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
                assert function(grid[0], block[0], pointers), f"{name} would hang at a barrier"

            self._submit(run)

        return launch

    def gemm(self, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
        assert a.dtype == b.dtype
        assert c.dtype in (a.dtype, np.float32)
        left = column_major(a, k, m, lda).T if transpose_a else column_major(a, m, k, lda)
        right = column_major(b, n, k, ldb).T if transpose_b else column_major(b, k, n, ldb)
        out = column_major(c, m, n, ldc)
        self._submit(lambda: narrow_into(out, alpha * (widen(left) @ widen(right)) + (beta and beta * widen(out))))

    def load_cudnn(self):
        return self

    def run(self, kind, first, second, out):
        assert first.dtype == second.dtype == out.dtype
        assert all(array.flags.c_contiguous for array in (first, second, out))
        function = {
            "forward": oracles.convolve,
            "input_gradient": lambda dz, weights: oracles.convolve(dz, weights[:, ::-1, ::-1].transpose(3, 1, 2, 0)),
            "weight_gradient": lambda x, dz: np.einsum("nhwcij,nhwk->kijc", oracles.patches(x), dz),
        }[kind]
        self._submit(lambda: narrow_into(out, function(widen(first), widen(second))))

    def capture(self, work):
        self._recording = recorded = []
        work()
        self._recording = None
        return lambda: [action() for action in recorded]

    @contextmanager
    def on_side_stream(self):
        """Side work runs as late as it may, which exposes anything that wrongly depends on it."""
        self._is_aside = True
        yield
        self._is_aside = False

    def join(self):
        deferred, self._deferred = self._deferred, []
        for action in deferred:
            self._submit(action)

    def synchronize(self):
        assert self._recording is None

    def _submit(self, action):
        if self._is_aside:
            self._deferred.append(action)
        elif self._recording is None:
            action()
        else:
            self._recording.append(action)
