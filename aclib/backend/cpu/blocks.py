"""The CNN's blocks on the CPU: Winograd's convolution, on as many tiles at a time as stay in the cache."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from aclib.backend.arrays import Images, round_up
from aclib.backend.cpu import conv_kernels, winograd_kernels, winograd_products
from aclib.backend.cpu.norm import Normalizer
from aclib.backend.cpu.simd import WIDE_LANES
from aclib.backend.cpu.winograd_filters import FILTER_TRANSFORMS, tap_gradient, to_filters
from aclib.backend.cpu.winograd_products import ROWS
from aclib.backend.cpu.workers import ELEMENT_WORK, Result, Workers
from aclib.backend.ops.conv import BlockOps, BlockWeights, Pooling
from aclib.core.arrays import Matrix
from aclib.core.scratch import Scratch

TILES_AT_ONCE = 96
TILES_PER_FILTER_READ = 80  # transforming and reading the filters costs about as much as this many tiles
FLATTEST_SLOPE = 1e-6


def make_block(weights: BlockWeights, pooling: Pooling, workers: Workers, scratch: Scratch) -> BlockOps:
    has_one_channel = weights.weights.value.shape[3] == 1
    return (_FirstBlock if has_one_channel else _WinogradBlock)(weights, pooling, workers, scratch)


class _Block(BlockOps):
    def __init__(self, weights: BlockWeights, pooling: Pooling, workers: Workers, scratch: Scratch) -> None:
        super().__init__(weights, pooling)
        self._workers = workers
        self._scratch = scratch  # shared with the other blocks
        self._codes = np.zeros(0, np.uint8)  # which place won each pooling window; see prelu_pool

    def _prepare(self, x: Images, training: bool, y: Images) -> None:
        """Work out the batch norm and the slopes, which the backward pass uses too, and make room for the codes."""
        if training:
            self._norm = Normalizer.for_training(self.weights, self._channel_sums(x, x), x.size // self.inputs)
        else:
            self._norm = Normalizer.for_inference(self.weights)
        # Away from zero, so that the backward pass can divide by them in place of keeping the PReLU's input.
        slopes = self.weights.slopes.value
        self._slopes = np.copysign(np.maximum(np.abs(slopes), FLATTEST_SLOPE), slopes)
        if len(self._codes) < y.size:
            self._codes = np.zeros(y.size, np.uint8)

    def _channel_sums(self, a: Images, b: Images) -> np.ndarray:
        """Return each channel's sum of `a` and of `a * b`, in float64: `(2, channels)`."""
        if self.inputs == 1:
            products = np.multiply(a, b, out=self._scratch.get("products", *a.shape))
            return np.array([[a.sum(dtype=np.float64)], [products.sum(dtype=np.float64)]])
        job = partial(conv_kernels.channel_sums, a.reshape(-1, self.inputs), b.reshape(-1, self.inputs))
        parts = self._workers.split(job, a.size // self.inputs, a.size * ELEMENT_WORK)
        return np.sum(parts, axis=0).reshape(2, -1)


class _FirstBlock(_Block):
    """One input channel needs no matrix product, so one kernel does the whole of each pass."""

    def forward(self, x: Images, training: bool, y: Images) -> None:
        self._prepare(x, training, y)
        normalized = self._bordered(x, 0, self._norm.scale[0], self._norm.shift[0])
        taps = np.ascontiguousarray(self.weights.weights.value.reshape(-1, 9).T)
        arguments = (normalized, taps, self.weights.bias.value, self._slopes, *self.pooling, y, self._codes)
        self._by_lines(partial(conv_kernels.first_block, *arguments), y)

    def backward(self, x: Images, y: Images, delta: Images, input_delta: Images | None) -> None:
        standardized = self._bordered(x, self._norm.mean[0], self._norm.inverse_deviation[0], 0)
        outside = np.ones(standardized.shape[1:], np.float32)
        outside[1:-2, 1:-2] = 0
        arguments = (standardized, outside, delta, y, self._codes, self._slopes, *self.pooling)
        sums = np.sum(self._by_lines(partial(conv_kernels.first_block_sums, *arguments), y), axis=0)
        with_input, with_outside, (bias_gradient, slope_sums) = np.split(sums, [9, 18])

        # The input is gain * standardized + shift inside the image, so two sums give all three of these gradients.
        gain, shift, filters = self.weights.gain, self.weights.shift, self.weights.weights
        with_input, with_inside = with_input.T, (bias_gradient - with_outside).T
        taps = filters.value.reshape(-1, 9)
        filters.gradient.reshape(-1, 9)[...] = gain.value * with_input + shift.value * with_inside
        gain.gradient[...] = (taps * with_input).sum()
        shift.gradient[...] = (taps * with_inside).sum()
        self.weights.bias.gradient[...] = bias_gradient
        self.weights.slopes.gradient[...] = slope_sums / self._slopes

    def _by_lines(self, job: Callable[[int, int], Result], y: Images) -> list[Result]:
        return self._workers.split(job, len(y) * y.shape[1], y.size * 2 * ELEMENT_WORK, align=1)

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
        self._side = 0  # of a tile's output
        self._filters = np.zeros(0, np.float32)
        self._filter_room = Scratch()
        self._filters_of: Matrix | None = None  # the weights from which inference last made them

    def forward(self, x: Images, training: bool, y: Images) -> None:
        self._prepare(x, training, y)
        self._prepare_filters(_cheapest_side(x), training)
        finishing = (*x.shape[1:3], *self.pooling, self.weights.bias.value, self._slopes, y, self._codes)

        def job(first: int, last: int) -> None:
            for start, count, inputs, outputs in self._groups(x, first, last):
                winograd_products.multiply(_by_place(inputs), count, self._filters, _by_place(outputs))
                winograd_kernels.finish_output(outputs, start, count, *finishing)

        tiles = len(x) * _tiles_per_image(x, self._side)
        self._workers.split(job, tiles, tiles * self._filters.size, align=ROWS)

    def _prepare_filters(self, side: int, training: bool) -> None:
        """Transform the weights for tiles of this side. Inference keeps the result from one clip to the next."""
        values = self.weights.weights.value
        kept = None if training or side != self._side else self._filters_of
        if kept is not None and np.array_equal(kept, values):
            return
        self._side = side
        self._filters_of = None if training else values.copy()
        self._filters = to_filters(values.reshape(self.outputs, 9, -1).T, side, self._workers, self._filter_room)

    def backward(self, x: Images, y: Images, delta: Images, input_delta: Images | None) -> None:
        assert input_delta is not None
        per_image = _tiles_per_image(x, self._side)
        taps = self.weights.weights.value.reshape(self.outputs, 9, -1)
        backward_filters = to_filters(taps, self._side, self._workers, self._scratch)
        total_shape = (*backward_filters.shape[:2], round_up(self.outputs, ROWS), WIDE_LANES)
        unpooling = (delta, y, self._codes, self._slopes, *x.shape[1:3], *self.pooling)

        def job(first_image: int, last_image: int) -> tuple[Matrix, Matrix]:
            total = self._scratch.get("total", *total_shape)
            sums = np.zeros((2, self.outputs), np.float32)
            cleared = first_image
            for start, count, inputs, outputs in self._groups(x, first_image * per_image, last_image * per_image):
                winograd_kernels.transform_delta(*unpooling, outputs, start, count, sums)
                is_later = start > first_image * per_image
                winograd_products.correlate(_by_place(outputs), _by_place(inputs), count, total, is_later)
                winograd_products.multiply(_by_place(outputs), count, backward_filters, _by_place(inputs))
                # An image is cleared only when its tiles come up, so that it is still in the cache for them.
                reached = -(-(start + count) // per_image)
                input_delta[cleared:reached] = 0
                cleared = reached
                winograd_kernels.add_input_delta(inputs, start, count, input_delta)
            return tap_gradient(total, self._side), sums

        parts = self._workers.split(job, len(x), len(x) * per_image * self._filters.size, align=1)
        padded_gradient, sums = (reduce(np.add, each) for each in zip(*parts, strict=True))
        padded_gradient = padded_gradient[: self.outputs].reshape(self.outputs, 3, 3, -1)
        self.weights.weights.gradient[...] = padded_gradient[..., : self.inputs]
        self.weights.bias.gradient[...] = sums[0]
        self.weights.slopes.gradient[...] = sums[1] / self._slopes
        self._through_batch_norm(x, input_delta)

    def _through_batch_norm(self, x: Images, delta: Images) -> None:
        pixels = x.size // self.inputs
        factors = self._norm.backward(self._channel_sums(delta, x), pixels)
        job = partial(conv_kernels.combine_channels, delta.reshape(pixels, -1), x.reshape(pixels, -1), factors)
        self._workers.split(job, pixels, x.size * ELEMENT_WORK)

    def _groups(self, x: Images, first: int, last: int) -> Iterator[tuple[int, int, Matrix, Matrix]]:
        """Yield even groups of tiles: the first one's number, their count, their input, and room for their output."""
        groups = math.ceil((last - first) / TILES_AT_ONCE)
        size = round_up(math.ceil((last - first) / groups), ROWS)
        span = self._side + 2
        # Odd numbers of cache lines, so that the rows and places of a tile fall into different cache sets.
        inputs, outputs = (
            self._scratch.get(name, span, span, size | 1, round_up(channels + ROWS, WIDE_LANES) | WIDE_LANES)
            for name, channels in (("inputs", self.inputs), ("outputs", self.outputs))
        )
        for start in range(first, last, size):
            count = min(size, last - start)
            winograd_kernels.transform_input(x, self._norm.scale, self._norm.shift, inputs, start, count)
            yield start, count, inputs, outputs


def _cheapest_side(x: Images) -> int:
    """Larger tiles need fewer products per output, but waste more at the edges of a small image."""
    return min(
        FILTER_TRANSFORMS,
        key=lambda side: (len(x) * _tiles_per_image(x, side) + TILES_PER_FILTER_READ) * (side + 2) ** 2,
    )


def _tiles_per_image(x: Images, side: int) -> int:
    return -(-x.shape[1] // side) * -(-x.shape[2] // side)


def _by_place(tiles: Matrix) -> Matrix:
    return tiles.reshape(-1, *tiles.shape[2:])
