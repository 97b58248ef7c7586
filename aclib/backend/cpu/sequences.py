"""Sequence operations on the CPU. Inference is NumPy alone, so that it starts without Numba."""

import numpy as np

from aclib.backend.arrays import Images, Rows
from aclib.backend.cpu.norm import Normalizer
from aclib.backend.ops.sequences import SPLICED_TIMES, NormOps, NormWeights, SequenceOps


class CpuSequences(SequenceOps):
    def images_to_rows(self, images: Images, out: Rows) -> None:
        out[...] = images.reshape(out.shape)

    def rows_to_images(self, rows: Rows, out: Images) -> None:
        out[...] = rows.reshape(out.shape)

    def splice_times(self, x: Rows, times: int, dilation: int, out: Rows) -> None:
        sequences = x.reshape(-1, times, x.shape[1])
        before, now, after = _spliced_parts(out, times)
        before[:, :dilation] = 0
        before[:, dilation:] = sequences[:, :-dilation]
        now[...] = sequences
        after[:, :-dilation] = sequences[:, dilation:]
        after[:, -dilation:] = 0

    def splice_times_gradient(self, delta: Rows, times: int, dilation: int, out: Rows) -> None:
        from aclib.backend.cpu import sequence_kernels

        sequence_kernels.splice_times_gradient(delta, times, dilation, out)

    def add(self, a: Rows, b: Rows, out: Rows) -> None:
        np.add(a, b, out=out)

    def norm(self, weights: NormWeights) -> NormOps:
        return _Norm(weights)


class _Norm(NormOps):
    def forward(self, x: Rows, training: bool, y: Rows) -> None:
        if training:
            from aclib.backend.cpu import sequence_kernels

            self._normalizer = Normalizer.for_training(self.weights, sequence_kernels.column_moments(x), len(x))
            sequence_kernels.scale_and_rectify(x, self._normalizer.scale, self._normalizer.shift, y)
        else:
            normalizer = Normalizer.for_inference(self.weights)
            np.multiply(x, normalizer.scale, out=y)
            y += normalizer.shift
            np.maximum(y, np.zeros_like(normalizer.shift), out=y)  # a row of zeros is faster than one zero

    def backward(self, x: Rows, y: Rows, delta: Rows, input_delta: Rows) -> None:
        from aclib.backend.cpu import sequence_kernels

        factors = self._normalizer.backward(sequence_kernels.rectified_sums(x, y, delta), len(x))
        if input_delta is not delta:
            input_delta[...] = delta
        sequence_kernels.combine_rectified(x, y, factors, input_delta)


def _spliced_parts(spliced: Rows, times: int) -> np.ndarray:
    """Return a view with the three spliced parts first: `(3, batch, times, columns)`."""
    return spliced.reshape(len(spliced) // times, times, SPLICED_TIMES, -1).transpose(2, 0, 1, 3)
