"""An ONNX graph, built one operator at a time. It is plain data, so steps can describe themselves without onnx."""

from typing import Any, NamedTuple

import numpy as np

Value = str  # the name of a tensor in the graph
FLOAT, DOUBLE = 1, 11  # ONNX's numbers for these types, as Cast takes them


class Node(NamedTuple):
    operator: str
    inputs: list[Value]
    output: Value
    attributes: dict[str, Any]


class Graph:
    """Operators are those of opset 17."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.constants: dict[Value, np.ndarray] = {}

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """Add an operator. Inputs that are not values become constants: int64 if whole, and otherwise float32."""
        names = [value if isinstance(value, Value) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(Node(operator, names, output, attributes))
        return output

    def length(self, x: Value) -> Value:
        return self("Gather", self("Shape", x), 0)

    def rows_at(self, x: Value, places: Value) -> Value:
        """Take these rows; beyond either end, the edge row."""
        return self("Gather", x, self("Clip", places, 0, self("Sub", self.length(x), 1)))

    def mirrored_rows_at(self, x: Value, places: Value) -> Value:
        """Take these rows; beyond either end, the rows run backwards again."""
        period = self("Mul", self.length(x), 2)
        phase = self("Mod", places, period)
        return self("Gather", x, self("Min", phase, self("Sub", self("Sub", period, 1), phase)))

    def with_edges(self, x: Value, before: int, after: int) -> Value:
        """Repeat the first and the last row."""
        return self.rows_at(x, self("Range", -before, self("Add", self.length(x), after), 1))

    def windows(self, x: Value, count: Value, stride: int, offsets: np.ndarray) -> Value:
        """For each start below `count`, take the rows at these offsets from it: `(starts, offsets, ...)`."""
        starts = self("Unsqueeze", self("Range", 0, count, stride), [1])
        return self.rows_at(x, self("Add", starts, offsets))

    def neighbours(self, x: Value, offsets: np.ndarray) -> Value:
        """For each row, take the rows at these offsets from it: `(rows, offsets, values)`."""
        return self.windows(x, self.length(x), 1, offsets)

    def slide(self, operator: str, x: Value, window: int) -> Value:
        """Run MaxPool or AveragePool over each `window` of consecutive rows."""
        pooled = self(operator, self("Unsqueeze", x, [0, 1]), kernel_shape=[window, 1])
        return self("Squeeze", pooled, [0, 1])

    def _constant(self, value: Any) -> Value:
        array = np.asarray(value)
        name = f"constant_{len(self.constants)}"
        self.constants[name] = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        return name
