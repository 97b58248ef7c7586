"""Building an ONNX graph one operator at a time."""

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from aclib import __version__

OPSET, IR_VERSION = 17, 8
Value = str  # the name of a tensor in the graph


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """Inputs that are not values become constants: int64 if whole, and otherwise float32."""
        names = [value if isinstance(value, Value) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def length(self, x: Value) -> Value:
        return self("Gather", self("Shape", x), 0)

    def windows(self, x: Value, count: Value, stride: int, offsets: np.ndarray) -> Value:
        """For each start below `count`, the rows at these offsets from it; beyond either end, the edge row."""
        rows = self("Add", self("Unsqueeze", self("Range", 0, count, stride), [1]), offsets)
        return self("Gather", x, self("Clip", rows, 0, self("Sub", self.length(x), 1)))

    def model(self, samples: Value, posteriors: Value, classes: int, metadata: dict[str, str]) -> ModelProto:
        nodes = [*self._nodes, helper.make_node("Identity", [posteriors], ["posteriors"])]
        inputs = [helper.make_tensor_value_info(samples, TensorProto.FLOAT, ["samples"])]
        outputs = [helper.make_tensor_value_info("posteriors", TensorProto.FLOAT, ["frames", classes])]
        model = helper.make_model(
            helper.make_graph(nodes, "aclib", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="aclib",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any) -> Value:
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array.astype("i8" if array.dtype.kind == "i" else "f4"), name))
        return name
