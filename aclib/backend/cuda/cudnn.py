"""3 x 3 convolutions and their gradients through cuDNN's graph interface."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from aclib.backend.arrays import Array
from aclib.backend.cuda.probe import INSTALL_ADVICE
from aclib.core.errors import AclibError, cause_of

GEOMETRY = {"padding": [1, 1], "stride": [1, 1], "dilation": [1, 1]}
# The graph's method, and what it calls its two operands.
METHODS = {
    "forward": ("conv_fprop", "image", "weight"),
    "input_gradient": ("conv_dgrad", "loss", "filter"),
    "weight_gradient": ("conv_wgrad", "image", "loss"),
}
Shape = tuple[int, ...]


class Convolutions:
    def __init__(self, stream: Callable[[], int], allocate: Callable[[int], Array]) -> None:
        try:
            import cudnn

            self._handle = cudnn.create_handle()
        except (ImportError, OSError, RuntimeError) as error:
            raise AclibError(
                f"training a CNN on a GPU needs cuDNN ({error}). {INSTALL_ADVICE}; or give --device cpu"
            ) from None
        self._cudnn, self._stream, self._allocate, self._workspace = cudnn, stream, allocate, allocate(1)
        self._graph = cache(self._build)

    def run(self, kind: str, first: Array, second: Array, out: Array) -> None:
        """All three arrays are contiguous, with channels last, and of one type."""
        try:
            graph, tensors = self._graph(kind, first.shape, second.shape, out.shape, first.dtype == np.float32)
            pointers = {tensor: array.data.ptr for tensor, array in zip(tensors, (first, second, out), strict=True)}
            self._cudnn.set_stream(handle=self._handle, stream=self._stream())
            graph.execute(pointers, self._workspace.data.ptr, handle=self._handle)
        except (RuntimeError, self._cudnn.cudnnGraphNotSupportedError) as error:
            raise AclibError(f"cuDNN cannot run this CNN ({cause_of(error)}); give --device cpu") from None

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
