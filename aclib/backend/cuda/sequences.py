"""Sequence operations on the GPU, each one kernel."""

from aclib.backend.arrays import Images, Rows
from aclib.backend.cuda.launch import Launcher, eights, extent, pitch
from aclib.backend.ops.conv import NORM_EPSILON, NORM_MOMENTUM
from aclib.backend.ops.sequences import NormOps, NormWeights, SequenceOps


class CudaSequences(SequenceOps):
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def images_to_rows(self, images: Images, out: Rows) -> None:
        rows, columns = out.shape
        self._launch("sequences.copy_rows", out.size, images, out, rows, columns, columns, pitch(out))

    def rows_to_images(self, rows: Rows, out: Images) -> None:
        self._launch("sequences.copy_rows", out.size, rows, out, *extent(rows), rows.shape[1])

    def splice_times(self, x: Rows, times: int, dilation: int, out: Rows) -> None:
        self._launch("sequences.splice_times", out.size, x, times, dilation, out, *extent(x), pitch(out))

    def splice_times_gradient(self, delta: Rows, times: int, dilation: int, out: Rows) -> None:
        sizes = (*extent(out), pitch(delta))
        self._launch("sequences.splice_times_gradient", out.size, delta, times, dilation, out, *sizes)

    def add(self, a: Rows, b: Rows, out: Rows) -> None:
        self._launch("sequences.add", eights(out), a, b, out, eights(out))

    def norm(self, weights: NormWeights) -> NormOps:
        return _Norm(weights, self._launch)


class _Norm(NormOps):
    def __init__(self, weights: NormWeights, launch: Launcher) -> None:
        super().__init__(weights)
        self._launch = launch
        self._mean = launch.zeros(weights.running_mean.shape, fp32=True)
        self._variance = launch.zeros(weights.running_mean.shape, fp32=True)

    def forward(self, x: Rows, training: bool, y: Rows) -> None:
        weights = self.weights
        running = (weights.running_mean, weights.running_variance)
        moments = (self._mean, self._variance) if training else running
        if training:
            self._launch.by_stripes("sequences.batch_moments", x, NORM_MOMENTUM, *running, *moments)
        arguments = (x, *moments, NORM_EPSILON, weights.gain.value, weights.shift.value, y)
        self._launch("sequences.norm_and_rectify", eights(x), *arguments, len(x), pitch(x))

    def backward(self, x: Rows, y: Rows, delta: Rows, input_delta: Rows) -> None:
        gain, shift = self.weights.gain, self.weights.shift
        norm = (self._mean, self._variance, NORM_EPSILON, gain.value)
        gradients = (gain.gradient, shift.gradient, input_delta)
        self._launch.by_stripes("sequences.norm_gradient", x, y, delta, *norm, *gradients)
