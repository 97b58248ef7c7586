"""The CNN's blocks on the CPU: Winograd's convolution over BLAS, a few hundred tiles at a time."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from aclib.backend.base import Array
from aclib.backend.cpu import conv_kernels, winograd_kernels
from aclib.backend.cpu.winograd_transforms import TAP_TRANSFORMS
from aclib.backend.cpu.workers import ELEMENT_WORK, Workers
from aclib.backend.ops.conv import NORM_EPSILON, NORM_MOMENTUM, BlockOps, BlockWeights
from aclib.io.records import Matrix
from aclib.scratch import Scratch

FILTER_TRANSFORMS = {side: np.kron(taps, taps).astype(np.float32) for side, taps in TAP_TRANSFORMS.items()}
TILES_AT_ONCE = 256
TILES_PER_FILTER_READ = 80  # transforming and reading the filters costs about as much as this many tiles
SKEW = 16  # floats added to each row of a tile, so that its rows fall into different cache sets
FLATTEST_SLOPE = 1e-6


def make_block(weights: BlockWeights, pool: int, workers: Workers, scratch: Scratch) -> BlockOps:
    single = weights.weights.value.shape[3] == 1
    return (_FirstBlock if single else _WinogradBlock)(weights, pool, workers, scratch)


class _Block(BlockOps):
    def __init__(self, weights: BlockWeights, pool: int, workers: Workers, scratch: Scratch) -> None:
        super().__init__(weights, pool)
        self._workers, self._scratch = workers, scratch
        self._codes = np.zeros(0, np.uint8)
        self._mean = self._inverse = self._scale = self._shift = self._slopes = np.zeros(0, np.float32)

    def _prepare(self, x: Array, training: bool, y: Array) -> None:
        w = self.w
        mean, variance = w.running_mean, w.running_variance
        if training:
            pixels = x.size // self.inputs
            mean, square = self._channel_sums(x, x) / pixels
            variance = np.maximum(square - mean**2, 0)
            w.running_mean[...] += NORM_MOMENTUM * (mean - w.running_mean)
            w.running_variance[...] += NORM_MOMENTUM * (variance * pixels / max(pixels - 1, 1) - w.running_variance)
        self._mean, self._inverse = mean.astype(np.float32), (1 / np.sqrt(variance + NORM_EPSILON)).astype(np.float32)
        self._scale = w.gain.value * self._inverse
        self._shift = w.shift.value - self._mean * self._scale
        # Away from zero, so that the backward pass can divide by them in place of keeping the PReLU's input.
        self._slopes = np.copysign(np.maximum(np.abs(w.slopes.value), FLATTEST_SLOPE), w.slopes.value)
        if len(self._codes) < y.size:
            self._codes = np.zeros(y.size, np.uint8)

    def _channel_sums(self, a: Array, b: Array) -> np.ndarray:
        if self.inputs == 1:
            return np.array([[a.sum(dtype=np.float64)], [(a * b).sum(dtype=np.float64)]])
        job = partial(conv_kernels.channel_sums, a.reshape(-1, self.inputs), b.reshape(-1, self.inputs))
        return np.sum(self._workers.split(job, a.size // self.inputs, a.size * ELEMENT_WORK), axis=0).reshape(2, -1)


class _FirstBlock(_Block):
    def forward(self, x: Array, training: bool, y: Array) -> None:
        self._prepare(x, training, y)
        taps = np.ascontiguousarray(self.w.weights.value.reshape(-1, 9).T)
        arguments = (taps, self.w.bias.value, self._slopes, self.pool, y, self._codes)
        job = partial(conv_kernels.first_block, _bordered(x[..., 0] * self._scale + self._shift), *arguments)
        self._workers.split(job, len(y) * y.shape[1], y.size * 2 * ELEMENT_WORK, 1)

    def backward(self, x: Array, y: Array, delta: Array, input_delta: Array | None) -> None:
        w = self.w
        standardized = _bordered((x[..., 0] - self._mean) * self._inverse)
        outside = 1 - _bordered(np.ones((1, *x.shape[1:3]), np.float32))[0]
        job = partial(
            conv_kernels.first_block_sums, standardized, outside, delta, y, self._codes, self._slopes, self.pool
        )
        sums = np.sum(self._workers.split(job, len(y) * y.shape[1], y.size * 2 * ELEMENT_WORK, 1), axis=0)
        # The input is gain * standardized + shift inside the image, so these two sums give all three gradients.
        with_input, with_ones, weights = sums[:9].T, (sums[18] - sums[9:18]).T, w.weights.value.reshape(-1, 9)
        w.weights.gradient.reshape(-1, 9)[...] = w.gain.value * with_input + w.shift.value * with_ones
        w.gain.gradient[...], w.shift.gradient[...] = (weights * with_input).sum(), (weights * with_ones).sum()
        w.bias.gradient[...], w.slopes.gradient[...] = sums[18], sums[19] / self._slopes


class _WinogradBlock(_Block):
    def __init__(self, weights: BlockWeights, pool: int, workers: Workers, scratch: Scratch) -> None:
        super().__init__(weights, pool, workers, scratch)
        self._side, self._filters = 0, np.zeros((0, self.outputs, self.inputs), np.float32)
        self._filters_of = np.zeros_like(weights.weights.value)

    def forward(self, x: Array, training: bool, y: Array) -> None:
        self._prepare(x, training, y)
        self._transform_filters(_cheapest_side(x))

        def job(first: int, last: int) -> None:
            for start, inputs, outputs in self._groups(x, first, last):
                planes = _planes(outputs, self.outputs)
                np.matmul(_planes(inputs, self.inputs), self._filters.transpose(0, 2, 1), out=planes)
                arguments = (self.pool, self.w.bias.value, self._slopes, y, self._codes)
                winograd_kernels.finish_output(outputs, start, *x.shape[1:3], *arguments)

        tiles = len(x) * _tiles_per_image(x, self._side)
        self._workers.split(job, tiles, tiles * self._filters.size)

    def backward(self, x: Array, y: Array, delta: Array, input_delta: Array | None) -> None:
        assert input_delta is not None
        w, per_image = self.w, _tiles_per_image(x, self._side)

        def job(first: int, last: int) -> tuple[Matrix, Matrix]:
            # Threads of a pool may run two jobs, so the total is named after the job.
            total, part = (self._scratch.get(name, *self._filters.shape) for name in (f"total {first}", "part"))
            sums, cleared = np.zeros((2, self.outputs), np.float32), first
            for start, inputs, outputs in self._groups(x, first * per_image, last * per_image):
                arguments = (delta, y, self._codes, self._slopes, *x.shape[1:3], self.pool)
                winograd_kernels.transform_delta(*arguments, outputs, start, sums)
                input_planes, output_planes = _planes(inputs, self.inputs), _planes(outputs, self.outputs)
                is_first = start == first * per_image
                np.matmul(output_planes.transpose(0, 2, 1), input_planes, out=total if is_first else part)
                if not is_first:
                    total += part
                np.matmul(output_planes, self._filters, out=input_planes)
                reached = -(-(start + len(inputs)) // per_image)
                input_delta[cleared:reached], cleared = 0, reached
                winograd_kernels.add_input_delta(inputs, start, input_delta)
            return FILTER_TRANSFORMS[self._side].T @ total.reshape(len(total), -1), sums

        parts = self._workers.split(job, len(x), len(x) * per_image * self._filters.size, align=1)
        taps, sums = (sum(part[index] for part in parts) for index in (0, 1))
        w.weights.gradient[...] = np.reshape(taps, (3, 3, self.outputs, self.inputs)).transpose(2, 0, 1, 3)
        w.bias.gradient[...], w.slopes.gradient[...] = np.asarray(sums)[0], np.asarray(sums)[1] / self._slopes
        self._through_batch_norm(x, input_delta)

    def _through_batch_norm(self, x: Array, delta: Array) -> None:
        pixels = x.size // self.inputs
        shift_gradient, with_input = self._channel_sums(delta, x)
        gain_gradient = (with_input - self._mean * shift_gradient) * self._inverse
        self.w.gain.gradient[...], self.w.shift.gradient[...] = gain_gradient, shift_gradient
        per_input = -self._scale * self._inverse * gain_gradient / pixels
        constant = -self._scale * shift_gradient / pixels - per_input * self._mean
        factors = np.array([self._scale, per_input, constant], np.float32)
        job = partial(conv_kernels.combine_channels, delta.reshape(pixels, -1), x.reshape(pixels, -1), factors)
        self._workers.split(job, pixels, x.size * ELEMENT_WORK)

    def _groups(self, x: Array, first: int, last: int) -> Iterator[tuple[int, Matrix, Matrix]]:
        """For even groups of the tiles: the first one's number, their transformed input, and room for their output."""
        groups, span = max(1, round((last - first) / TILES_AT_ONCE)), self._side + 2
        for start, end in itertools.pairwise(first + (last - first) * group // groups for group in range(groups + 1)):
            inputs = self._scratch.get("inputs", end - start, span, span, self.inputs + SKEW)
            winograd_kernels.transform_input(x, self._scale, self._shift, inputs, start)
            yield start, inputs, self._scratch.get("outputs", end - start, span, span, self.outputs + SKEW)

    def _transform_filters(self, side: int) -> None:
        """Inference keeps them from one clip to the next."""
        weights, transform = self.w.weights.value, FILTER_TRANSFORMS[side]
        if side != self._side:
            self._side, self._filters = side, np.empty((len(transform), self.outputs, self.inputs), np.float32)
        elif np.array_equal(self._filters_of, weights):
            return
        self._filters_of[...] = weights
        taps, out = weights.transpose(1, 2, 0, 3).reshape(9, -1), self._filters.reshape(len(transform), -1)
        self._workers.split(
            lambda a, b: np.matmul(transform, taps[:, a:b], out=out[:, a:b]), out.shape[1], out.size * ELEMENT_WORK
        )


def _cheapest_side(x: Array) -> int:
    """Larger tiles need fewer products per output, but waste more at the edges of a small image."""
    return min(
        FILTER_TRANSFORMS,
        key=lambda side: (len(x) * _tiles_per_image(x, side) + TILES_PER_FILTER_READ) * (side + 2) ** 2,
    )


def _tiles_per_image(x: Array, side: int) -> int:
    return -(-x.shape[1] // side) * -(-x.shape[2] // side)


def _planes(tiles: Matrix, channels: int) -> Matrix:
    """One matrix of tiles x channels for each place in a tile."""
    return tiles.reshape(len(tiles), -1, tiles.shape[3])[:, :, :channels].transpose(1, 0, 2)


def _bordered(images: Matrix) -> Matrix:
    """Zeros all round, and a second row and column after, which the kernels read even when they do not pool."""
    return np.pad(images, ((0, 0), (1, 2), (1, 2)))
