"""Numba kernels of batch norm, and of the block whose input has one channel, which needs no product."""

import numpy as np

from aclib.backend.arrays import Array
from aclib.backend.cpu.jit import exact_kernel, inline, kernel
from aclib.backend.cpu.prelu_pool import activate, activate_and_pool, activate_and_pool_pair, deactivate, spread
from aclib.backend.cpu.simd import LANES, Floats, load, store

PIXELS_PER_SUM = 256  # float32 sums stay accurate over so few
ONE = np.uintp(1)  # unsigned indices spare the test for a negative one


@kernel
def channel_sums(a: Array, b: Array, first: int, last: int) -> Array:
    """Of `a` and of `a * b`, for pixels x channels."""
    channels = a.shape[1]
    totals, partial = np.zeros(2 * channels), np.zeros(2 * channels, np.float32)
    for start in range(first, last, PIXELS_PER_SUM):
        for at in range(start * channels, min(start + PIXELS_PER_SUM, last) * channels, channels):
            for c in range(0, channels, LANES):
                value = load(a, at + c)
                store(partial, c, load(partial, c) + value)
                store(partial, channels + c, load(partial, channels + c) + value * load(b, at + c))
        for c in range(2 * channels):
            totals[c] += partial[c]
            partial[c] = 0
    return totals


@kernel
def combine_channels(delta: Array, x: Array, factors: Array, first: int, last: int) -> None:
    """`delta = factors[0] * delta + factors[1] * x + factors[2]`, for pixels x channels."""
    channels = x.shape[1]
    for at in range(first * channels, last * channels, channels):
        for c in range(0, channels, LANES):
            rest = load(x, at + c) * load(factors, channels + c) + load(factors, 2 * channels + c)
            store(delta, at + c, load(delta, at + c) * load(factors, c) + rest)


@exact_kernel
def add_border(x: Array, mean: float, scale: float, shift: float, out: Array) -> None:
    """Store `(x - mean) * scale + shift` from the second row and column of `out` on, and zeros around it."""
    batch, times, bands = x.shape
    for image in range(batch):
        out[image, 0] = 0
        out[image, times + 1 :] = 0
        for time in range(times):
            source, line = x[image, time], out[image, time + 1]
            line[0] = line[bands + 1] = line[bands + 2] = 0
            for band in range(bands):
                line[band + 1] = (source[band] - mean) * scale + shift


@kernel
def first_block(
    padded: Array, taps: Array, bias: Array, slopes: Array, down: int, across: int, y: Array, codes: Array,
    first: int, last: int,
) -> None:  # fmt: skip
    """`padded` is the normalised input with a border of zeros; `first` and `last` count the rows of `y`."""
    _, rows, columns, channels = y.shape
    for line in range(first, last):
        image, top = line // rows, line % rows * down
        for column in range(columns):
            left, target = column * across, (line * columns + column) * channels
            for c in range(0, channels, LANES):
                z0 = z1 = z2 = z3 = load(bias, c)
                for i in range(3):
                    for j in range(3):
                        tap = load(taps, (3 * i + j) * channels + c)
                        row, at = np.uintp(top + i), np.uintp(left + j)
                        z0 = z0 + tap * padded[image, row, at]
                        z1 = z1 + tap * padded[image, row, at + ONE]
                        z2 = z2 + tap * padded[image, row + ONE, at]
                        z3 = z3 + tap * padded[image, row + ONE, at + ONE]
                slope = load(slopes, c)
                if down == 2 and across == 2:
                    best, code = activate_and_pool(z0, z1, z2, z3, slope)
                elif across == 2:
                    best, code = activate_and_pool_pair(z0, z1, slope, 1)
                elif down == 2:
                    best, code = activate_and_pool_pair(z0, z2, slope, 2)
                else:
                    best, code = activate(z0, slope, 0)
                store(y, target + c, best)
                store(codes, target + c, code)


@inline
def _window_product(d: tuple[Floats, ...], image: Array, row: int, column: int) -> Floats:
    top, left = np.uintp(row), np.uintp(column)
    upper = d[0] * image[top, left] + d[1] * image[top, left + ONE]
    return upper + d[2] * image[top + ONE, left] + d[3] * image[top + ONE, left + ONE]


@kernel
def first_block_sums(
    padded: Array, outside: Array, delta: Array, y: Array, codes: Array, slopes: Array, down: int, across: int,
    first: int, last: int,
) -> Array:  # fmt: skip
    """Sums per channel, of the gradient times `padded` for each tap (0 to 8), and times `outside`, which is one
    beyond the image (9 to 17); then of the gradient alone (18), and for the slopes (19)."""
    _, rows, columns, channels = y.shape
    totals, partial = np.zeros(20 * channels), np.zeros(20 * channels, np.float32)
    for line in range(first, last):
        image, row = padded[line // rows], line % rows
        for column in range(columns):
            top, left, source = row * down, column * across, (line * columns + column) * channels
            at_edge = row == 0 or row == rows - 1 or column == 0 or column == columns - 1
            for c in range(0, channels, LANES):
                gradient, place, tilt = deactivate(
                    load(delta, source + c), load(y, source + c), load(codes, source + c), load(slopes, c)
                )
                d = spread(gradient, place)
                store(partial, 18 * channels + c, load(partial, 18 * channels + c) + gradient)
                store(partial, 19 * channels + c, load(partial, 19 * channels + c) + tilt)
                for tap in range(9):
                    at = tap * channels + c
                    store(partial, at, load(partial, at) + _window_product(d, image, top + tap // 3, left + tap % 3))
                if at_edge:
                    for tap in range(9):
                        at, product = (
                            (9 + tap) * channels + c,
                            _window_product(d, outside, top + tap // 3, left + tap % 3),
                        )
                        store(partial, at, load(partial, at) + product)
        if line % 8 == 0 or line == last - 1:
            for c in range(20 * channels):
                totals[c] += partial[c]
                partial[c] = 0
    return totals.reshape(20, channels)
