"""Dense operations on the CPU. The forward pass is NumPy alone, so that inference starts without Numba."""

from collections.abc import Callable
from functools import cached_property, partial
from types import ModuleType

import numpy as np

from aclib.backend.arrays import Clock, Rows, Table, Vector
from aclib.backend.cpu.workers import ELEMENT_WORK, Workers
from aclib.backend.ops.dense import Activation, DenseOps
from aclib.core.arrays import Matrix

VALUES_IN_CACHE = 1 << 16
ROWS_PER_THREAD = 384  # with so many, whole rows repay that each thread packs all of the weights


class CpuDense(DenseOps):
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._products: dict[tuple[int, ...], Matrix] = {}

    @cached_property
    def _kernels(self) -> ModuleType:
        from aclib.backend.cpu import dense_kernels

        return dense_kernels

    def normalize(self, frames: Matrix, mean: Vector, scale: Vector, out: Rows) -> None:
        np.subtract(frames, mean, out=out)
        out *= scale

    def gather(self, frames: Rows, labels: Table, order: Table, clock: Clock, out: Rows, out_labels: Table) -> None:
        first = int(clock.position[0]) * len(out)
        rows = order[first : first + len(out)]
        np.take(frames, rows, axis=0, out=out, mode="clip")
        np.take(labels, rows, out=out_labels, mode="clip")

    def affine(
        self, x: Rows, weights: Rows, bias: Vector, activation: Activation, out: Rows, transposed: bool = False
    ) -> None:
        self._product(
            x, weights if transposed else weights.T, out, lambda part, at: _activate(part, bias[at], activation)
        )

    def affine_dropout(
        self, x: Rows, weights: Rows, bias: Vector, activation: Activation, keep: float, clock: Clock, layer_seed: int,
        out: Rows,
    ) -> None:  # fmt: skip
        self.affine(x, weights, bias, activation, out)
        self.dropout(out, keep, clock, layer_seed)

    def dropout(self, values: Rows, keep: float, clock: Clock, layer_seed: int) -> None:
        self._by_columns(partial(self._kernels.dropout, values, np.float32(keep), _seed(clock), layer_seed), values)

    def sample(self, probabilities: Rows, clock: Clock, out: Rows) -> None:
        self._by_columns(partial(self._kernels.sample, probabilities, _seed(clock), out), out)

    def activation_gradient(self, delta: Rows, y: Rows, activation: Activation, keep: float, sums: Vector) -> None:
        job = partial(self._kernels.activation_gradient, delta, y, int(activation), np.float32(keep), sums)
        self._by_columns(job, delta)

    def input_gradient(self, delta: Rows, weights: Rows, out: Rows) -> None:
        self._product(delta, weights, out, lambda part, at: None)

    def weight_gradient(self, delta: Rows, x: Rows, out: Rows, subtract: bool = False) -> None:
        if subtract and out.shape not in self._products:
            self._products = {out.shape: np.empty_like(out)}
        product = self._products[out.shape] if subtract else out

        def rows(first: int, last: int) -> None:
            np.matmul(delta[:, first:last].T, x, out=product[first:last])
            if subtract:
                out[first:last] -= product[first:last]

        self._workers.split(rows, len(out), len(x) * out.size)

    def column_means(self, x: Rows, out: Vector) -> None:
        shares = np.full(len(x), 1 / len(x), np.float32)
        self._by_columns(lambda first, last: np.matmul(shares, x[:, first:last], out=out[first:last]), x)

    def column_differences(self, a: Rows, b: Rows, sums: Vector, squares: Vector) -> None:
        self._by_columns(partial(self._kernels.column_differences, a, b, sums, squares), a)

    def _product(self, left: Rows, right: Rows, out: Rows, finish: Callable[[Matrix, slice], None]) -> None:
        """Each thread then calls `finish` with its part of `out` and that part's columns."""
        by_rows = len(left) >= ROWS_PER_THREAD * self._workers.count

        def job(first: int, last: int) -> None:
            rows, columns = (slice(first, last), slice(None)) if by_rows else (slice(None), slice(first, last))
            finish(np.matmul(left[rows], right[:, columns], out=out[rows, columns]), columns)

        self._workers.split(job, out.shape[0 if by_rows else 1], len(left) * right.size)

    def _by_columns(self, job: Callable[[int, int], object], matrix: Rows) -> None:
        self._workers.split(job, matrix.shape[1], matrix.size * ELEMENT_WORK)


def _activate(products: Matrix, bias: Matrix, activation: Activation) -> None:
    if activation == Activation.LINEAR:
        products += bias
        return
    rows, negated, zeros = max(1, VALUES_IN_CACHE // len(bias)), -bias, np.zeros_like(bias)
    scratch = np.empty((min(rows, len(products)), len(bias)), np.float32)
    for first in range(0, len(products), rows):
        part = products[first : first + rows]
        values = scratch[: len(part)]
        if activation == Activation.RELU:
            np.maximum(np.add(part, bias, out=values), zeros, out=part)
        else:
            np.exp(np.subtract(negated, part, out=values), out=values)
            values += 1
            np.divide(1, values, out=part)


def _seed(clock: Clock) -> int:
    return int(clock.seeds[clock.position[0]])
