"""Dense operations on the GPU: a cuBLAS product, then one kernel for all that follows it."""

from typing import Any

from aclib.backend.arrays import Clock, Rows, Table, Vector
from aclib.backend.cuda.launch import Launcher, eights, extent, pitch
from aclib.backend.ops.dense import Activation, DenseOps
from aclib.core.arrays import Matrix


class CudaDense(DenseOps):
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def normalize(self, frames: Matrix, mean: Vector, scale: Vector, out: Rows) -> None:
        self._launch.write(out, frames, mean, scale)

    def gather(self, frames: Rows, labels: Table, order: Table, clock: Clock, out: Rows, out_labels: Table) -> None:
        arguments = (frames, labels, order, clock.position, out, out_labels)
        self._launch("dense.gather", eights(out), *arguments, len(out), pitch(out))

    def affine(
        self, x: Rows, weights: Rows, bias: Vector, activation: Activation, out: Rows, transposed: bool = False
    ) -> None:
        self._launch.times(x, weights, out, not transposed)
        self._activate(out, bias, activation, 1.0, None, None, 0)

    def affine_dropout(
        self, x: Rows, weights: Rows, bias: Vector, activation: Activation, keep: float, clock: Clock, layer_seed: int,
        out: Rows,
    ) -> None:  # fmt: skip
        self._launch.times(x, weights, out, transposed=True)
        self._activate(out, bias, activation, float(keep), clock.seeds, clock.position, layer_seed)

    def dropout(self, values: Rows, keep: float, clock: Clock, layer_seed: int) -> None:
        self._activate(values, None, Activation.LINEAR, float(keep), clock.seeds, clock.position, layer_seed)

    def sample(self, probabilities: Rows, clock: Clock, out: Rows) -> None:
        arguments = (probabilities, clock.seeds, clock.position, out)
        self._launch("dense.sample", eights(out), *arguments, len(out), pitch(out))

    def activation_gradient(self, delta: Rows, y: Rows, activation: Activation, keep: float, sums: Vector) -> None:
        outputs = None if activation == Activation.LINEAR else y  # logits are fp32, and not needed
        self._launch.by_stripes("dense.activation_gradient", delta, outputs, activation, float(keep), sums)

    def input_gradient(self, delta: Rows, weights: Rows, out: Rows) -> None:
        self._launch.times(delta, weights, out, transposed=False)

    def weight_gradient(self, delta: Rows, x: Rows, out: Rows, subtract: bool = False) -> None:
        self._launch.outer(delta, x, out, alpha=-1 if subtract else 1, beta=1 if subtract else 0)

    def column_means(self, x: Rows, out: Vector) -> None:
        self._launch.by_stripes("dense.column_means", x, out)

    def column_differences(self, a: Rows, b: Rows, sums: Vector, squares: Vector) -> None:
        self._launch.by_stripes("dense.column_differences", a, b, sums, squares)

    def _activate(self, out: Rows, *arguments: Any) -> None:
        self._launch(self._launch.for_type("dense.activate", out), eights(out), out, *arguments, *extent(out))
