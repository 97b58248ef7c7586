"""3 x 3 convolutions and their gradients through cuDNN's graph interface."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np

from aclib.backend.arrays import Array

FIRST_WITHOUT_VOLTA = 91100  # cuDNN 9.11, which also dropped Pascal and Maxwell
TURING = 75  # the compute capability that it needs
GEOMETRY = {"padding": [1, 1], "stride": [1, 1], "dilation": [1, 1]}
# The graph's method, and what it calls its two operands.
METHODS = {
    "forward": ("conv_fprop", "image", "weight"),
    "input_gradient": ("conv_dgrad", "loss", "filter"),
    "weight_gradient": ("conv_wgrad", "image", "loss"),
}
Shape = tuple[int, ...]


class Cudnn:
    def __init__(
        self, capability: int, calling: Callable[[], AbstractContextManager[int]], allocate: Callable[[int], Array]
    ) -> None:
        """`calling` wraps each call into the library and yields its stream; `allocate` takes a number of bytes."""
        from cuda.pathfinder import load_nvidia_dynamic_lib

        # The front end asks the system's loader for libcudart by name. That does not search pip's folders, but it
        # does find a library that is loaded already.
        load_nvidia_dynamic_lib("cudart")
        import cudnn

        if capability < TURING and cudnn.backend_version() >= FIRST_WITHOUT_VOLTA:
            raise RuntimeError("this card is too old for it; install 'nvidia-cudnn-cu12<9.11'")
        self._cudnn = cudnn
        self._handle = cudnn.create_handle()
        self._calling = calling
        self._allocate = allocate
        self._workspace = allocate(1)
        self._graph = cache(self._build)

    def run(self, kind: str, first: Array, second: Array, out: Array) -> None:
        """All three arrays are contiguous, with channels last, and of one type. `kind` is a key of METHODS."""
        with self._calling() as stream:
            graph, tensors = self._graph(kind, first.shape, second.shape, out.shape, first.dtype == np.float32)
            pointers = {tensor: array.data.ptr for tensor, array in zip(tensors, (first, second, out), strict=True)}
            self._cudnn.set_stream(handle=self._handle, stream=stream)
            graph.execute(pointers, self._workspace.data.ptr, handle=self._handle)

    def _build(self, kind: str, first: Shape, second: Shape, out: Shape, fp32: bool) -> tuple[Any, list[Any]]:
        cudnn = self._cudnn
        graph = cudnn.pygraph(
            handle=self._handle,
            io_data_type=cudnn.data_type.FLOAT if fp32 else cudnn.data_type.BFLOAT16,
            intermediate_data_type=cudnn.data_type.FLOAT,
            compute_data_type=cudnn.data_type.FLOAT,
        )
        method, *names = METHODS[kind]
        operands = {n: graph.tensor(name=n, **_layout(s)) for n, s in zip(names, (first, second), strict=True)}
        result = getattr(graph, method)(**operands, **GEOMETRY)
        result.set_output(True).set_dim(_layout(out)["dim"]).set_stride(_layout(out)["stride"])
        graph.validate()
        graph.build_operation_graph()
        graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
        if fp32:
            graph.deselect_numeric_notes([cudnn.numerical_note.TENSOR_CORE])  # they would round to TF32
        graph.check_support()
        graph.build_plans()
        if graph.get_workspace_size() > len(self._workspace):
            self._workspace = self._allocate(graph.get_workspace_size())
        return graph, [*operands.values(), result]


def _layout(shape: Shape) -> dict[str, list[int]]:
    """cuDNN lists channels second, whatever the order in memory."""
    count, height, width, channels = shape
    return {
        "dim": [count, channels, height, width],
        "stride": [height * width * channels, 1, width * channels, channels],
    }
