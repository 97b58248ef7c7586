"""The CNN's blocks on the CPU: Winograd's convolution, on as many tiles at a time as stay in the cache."""

import math
from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from aclib.backend.arrays import Array, Images, round_up
from aclib.backend.cpu import conv_kernels, winograd_kernels, winograd_products
from aclib.backend.cpu.norm import Normalizer
from aclib.backend.cpu.simd import WIDE_LANES
from aclib.backend.cpu.winograd_filters import FILTER_TRANSFORMS, tap_gradient, to_filters
from aclib.backend.cpu.winograd_products import ROWS
from aclib.backend.cpu.workers import ELEMENT_WORK, Workers
from aclib.backend.ops.conv import BlockOps, BlockWeights, Pooling
from aclib.core.arrays import Matrix
from aclib.core.scratch import Scratch

TILES_AT_ONCE = 96
TILES_PER_FILTER_READ = 80  # transforming and reading the filters costs about as much as this many tiles
FLATTEST_SLOPE = 1e-6


def make_block(weights: BlockWeights, pooling: Pooling, workers: Workers, scratch: Scratch) -> BlockOps:
    single = weights.weights.value.shape[3] == 1
    return (_FirstBlock if single else _WinogradBlock)(weights, pooling, workers, scratch)


class _Block(BlockOps):
    def __init__(self, weights: BlockWeights, pooling: Pooling, workers: Workers, scratch: Scratch) -> None:
        super().__init__(weights, pooling)
        self._workers, self._scratch = workers, scratch
        self._codes = np.zeros(0, np.uint8)
        self._slopes = np.zeros(0, np.float32)

    def _prepare(self, x: Array, training: bool, y: Array) -> None:
        w = self.w
        if training:
            self._norm = Normalizer.for_training(w, self._channel_sums(x, x), x.size // self.inputs)
        else:
            self._norm = Normalizer.for_inference(w)
        # Away from zero, so that the backward pass can divide by them in place of keeping the PReLU's input.
        self._slopes = np.copysign(np.maximum(np.abs(w.slopes.value), FLATTEST_SLOPE), w.slopes.value)
        if len(self._codes) < y.size:
            self._codes = np.zeros(y.size, np.uint8)

    def _channel_sums(self, a: Array, b: Array) -> np.ndarray:
        if self.inputs == 1:
            products = np.multiply(a, b, out=self._scratch.get("products", *a.shape))
            return np.array([[a.sum(dtype=np.float64)], [products.sum(dtype=np.float64)]])
        job = partial(conv_kernels.channel_sums, a.reshape(-1, self.inputs), b.reshape(-1, self.inputs))
        return np.sum(self._workers.split(job, a.size // self.inputs, a.size * ELEMENT_WORK), axis=0).reshape(2, -1)


class _FirstBlock(_Block):
    def forward(self, x: Array, training: bool, y: Array) -> None:
        self._prepare(x, training, y)
        taps = np.ascontiguousarray(self.w.weights.value.reshape(-1, 9).T)
        arguments = (taps, self.w.bias.value, self._slopes, *self.pooling, y, self._codes)
        job = partial(
            conv_kernels.first_block, self._bordered(x, 0, self._norm.scale[0], self._norm.shift[0]), *arguments
        )
        self._workers.split(job, len(y) * y.shape[1], y.size * 2 * ELEMENT_WORK, 1)

    def backward(self, x: Array, y: Array, delta: Array, input_delta: Array | None) -> None:
        w = self.w
        standardized = self._bordered(x, self._norm.mean[0], self._norm.inverse_deviation[0], 0)
        outside = np.ones(standardized.shape[1:], np.float32)
        outside[1:-2, 1:-2] = 0
        job = partial(
            conv_kernels.first_block_sums, standardized, outside, delta, y, self._codes, self._slopes, *self.pooling
        )
        sums = np.sum(self._workers.split(job, len(y) * y.shape[1], y.size * 2 * ELEMENT_WORK, 1), axis=0)
        # The input is gain * standardized + shift inside the image, so these two sums give all three gradients.
        with_input, with_ones, weights = sums[:9].T, (sums[18] - sums[9:18]).T, w.weights.value.reshape(-1, 9)
        w.weights.gradient.reshape(-1, 9)[...] = w.gain.value * with_input + w.shift.value * with_ones
        w.gain.gradient[...], w.shift.gradient[...] = (weights * with_input).sum(), (weights * with_ones).sum()
        w.bias.gradient[...], w.slopes.gradient[...] = sums[18], sums[19] / self._slopes

    def _bordered(self, x: Images, mean: float, scale: float, shift: float) -> Matrix:
        """Return `(x - mean) * scale + shift` with a border of zeros: `(batch, 1 + times + 2, 1 + bands + 2)`.

        The kernels read the second row and column after the image even when they do not pool.
        """
        batch, times, bands, _ = x.shape
        out = self._scratch.get("bordered", batch, times + 3, bands + 3)
        conv_kernels.add_border(x.reshape(batch, times, bands), *np.array([mean, scale, shift], np.float32), out)
        return out


class _WinogradBlock(_Block):
    def __init__(self, weights: BlockWeights, pooling: Pooling, workers: Workers, scratch: Scratch) -> None:
        super().__init__(weights, pooling, workers, scratch)
        self._side, self._filters = 0, np.zeros(0, np.float32)
        self._filters_of: Matrix | None = None  # inference keeps the filters from one clip to the next
        self._own = Scratch()

    def forward(self, x: Array, training: bool, y: Array) -> None:
        self._prepare(x, training, y)
        weights, side = self.w.weights.value, _cheapest_side(x)
        if training or side != self._side or self._filters_of is None or not np.array_equal(self._filters_of, weights):
            self._side, self._filters_of = side, None if training else weights.copy()
            self._filters = to_filters(weights.reshape(self.outputs, 9, -1).T, side, self._workers, self._own)

        def job(first: int, last: int) -> None:
            for start, count, inputs, outputs in self._groups(x, first, last):
                winograd_products.multiply(_by_place(inputs), count, self._filters, _by_place(outputs))
                arguments = (*self.pooling, self.w.bias.value, self._slopes, y, self._codes)
                winograd_kernels.finish_output(outputs, start, count, *x.shape[1:3], *arguments)

        tiles = len(x) * _tiles_per_image(x, side)
        self._workers.split(job, tiles, tiles * self._filters.size, align=ROWS)

    def backward(self, x: Array, y: Array, delta: Array, input_delta: Array | None) -> None:
        assert input_delta is not None
        w, per_image = self.w, _tiles_per_image(x, self._side)
        backward_filters = to_filters(
            w.weights.value.reshape(self.outputs, 9, -1), self._side, self._workers, self._scratch
        )
        total_shape = (*backward_filters.shape[:2], round_up(self.outputs, ROWS), WIDE_LANES)

        def job(first: int, last: int) -> tuple[Matrix, Matrix]:
            total = self._scratch.get("total", *total_shape)
            sums, cleared = np.zeros((2, self.outputs), np.float32), first
            for start, count, inputs, outputs in self._groups(x, first * per_image, last * per_image):
                arguments = (delta, y, self._codes, self._slopes, *x.shape[1:3], *self.pooling)
                winograd_kernels.transform_delta(*arguments, outputs, start, count, sums)
                is_later = start > first * per_image
                winograd_products.correlate(_by_place(outputs), _by_place(inputs), count, total, is_later)
                winograd_products.multiply(_by_place(outputs), count, backward_filters, _by_place(inputs))
                reached = -(-(start + count) // per_image)
                input_delta[cleared:reached], cleared = 0, reached
                winograd_kernels.add_input_delta(inputs, start, count, input_delta)
            return tap_gradient(total, self._side), sums

        parts = self._workers.split(job, len(x), len(x) * per_image * self._filters.size, align=1)
        taps, sums = (reduce(np.add, each) for each in zip(*parts, strict=True))
        w.weights.gradient[...] = taps[: self.outputs].reshape(self.outputs, 3, 3, -1)[..., : self.inputs]
        w.bias.gradient[...], w.slopes.gradient[...] = sums[0], sums[1] / self._slopes
        self._through_batch_norm(x, input_delta)

    def _through_batch_norm(self, x: Array, delta: Array) -> None:
        pixels = x.size // self.inputs
        factors = self._norm.backward(self._channel_sums(delta, x), pixels)
        job = partial(conv_kernels.combine_channels, delta.reshape(pixels, -1), x.reshape(pixels, -1), factors)
        self._workers.split(job, pixels, x.size * ELEMENT_WORK)

    def _groups(self, x: Array, first: int, last: int) -> Iterator[tuple[int, int, Matrix, Matrix]]:
        """For even groups of tiles: the first one's number, their count, their input, and room for their output."""
        groups, span = math.ceil((last - first) / TILES_AT_ONCE), self._side + 2
        size = round_up(math.ceil((last - first) / groups), ROWS)
        # Odd numbers of cache lines, so that the rows and places of a tile fall into different cache sets.
        inputs, outputs = (
            self._scratch.get(name, span, span, size | 1, round_up(channels + ROWS, WIDE_LANES) | WIDE_LANES)
            for name, channels in (("inputs", self.inputs), ("outputs", self.outputs))
        )
        for start in range(first, last, size):
            count = min(size, last - start)
            winograd_kernels.transform_input(x, self._norm.scale, self._norm.shift, inputs, start, count)
            yield start, count, inputs, outputs


def _cheapest_side(x: Array) -> int:
    """Larger tiles need fewer products per output, but waste more at the edges of a small image."""
    return min(
        FILTER_TRANSFORMS,
        key=lambda side: (len(x) * _tiles_per_image(x, side) + TILES_PER_FILTER_READ) * (side + 2) ** 2,
    )


def _tiles_per_image(x: Array, side: int) -> int:
    return -(-x.shape[1] // side) * -(-x.shape[2] // side)


def _by_place(tiles: Matrix) -> Matrix:
    return tiles.reshape(-1, *tiles.shape[2:])
