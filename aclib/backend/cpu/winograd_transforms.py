"""The one-dimensional transforms of Winograd's F(4, 3) and F(6, 3), after Lavin and Gray.

`side` is the number of outputs, 4 or 6, and a tile has two more. Each transform works in place on vectors that
lie `step` apart.
"""

import numpy as np

from aclib.backend.arrays import Array
from aclib.backend.cpu.jit import inline
from aclib.backend.cpu.simd import Floats, load, store

# For the interpolation points 0, 1, -1, 2, -2, then 1/2 and -1/2 for the larger side, and infinity.
TAP_TRANSFORMS = {
    4: np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24,
    6: np.array(
        [[90, 0, 0], [-20, -20, -20], [-20, 20, -20], [1, 2, 4], [1, -2, 4], [64, 32, 16], [64, -32, 16], [0, 0, 90]]
    )
    / 90,
}


@inline
def _load_four(array: Array, at: int, step: int) -> tuple[Floats, ...]:
    return load(array, at), load(array, at + step), load(array, at + 2 * step), load(array, at + 3 * step)


@inline
def _load_pair(array: Array, at: int, step: int) -> tuple[Floats, Floats]:
    """The sum and difference of two neighbours."""
    first, second = load(array, at), load(array, at + step)
    return first + second, first - second


@inline
def store_all(array: Array, at: int, step: int, vectors: tuple[Floats, ...]) -> None:
    for i in range(len(vectors)):
        store(array, at + i * step, vectors[i])


@inline
def from_input(array: Array, at: int, step: int, side: int) -> None:
    d0, d1, d2, d3 = _load_four(array, at, step)
    if side == 4:
        d4, d5 = load(array, at + 4 * step), load(array, at + 5 * step)
        a, b, c, e = d4 - d2 * 4, d3 - d1 * 4, d4 - d2, (d3 - d1) * 2
        store_all(array, at, step, (d0 * 4 - d2 * 5 + d4, a + b, a - b, c + e, c - e, d1 * 4 - d3 * 5 + d5))
    else:
        d4, d5, d6, d7 = _load_four(array, at + 4 * step, step)
        a, b = d2 + d6 - d4 * 4.25, d1 + d5 - d3 * 4.25
        c, e = d6 + d2 * 0.25 - d4 * 1.25, d1 * 0.5 - d3 * 2.5 + d5 * 2
        f, g = d6 + d2 * 4 - d4 * 5, d1 * 2 - d3 * 2.5 + d5 * 0.5
        first, last = d0 - d6 + (d4 - d2) * 5.25, d7 - d1 + (d3 - d5) * 5.25
        store_all(array, at, step, (first, a + b, a - b, c + e, c - e, f + g, f - g, last))


@inline
def to_input(array: Array, at: int, step: int, side: int) -> None:
    """The transpose of `from_input`."""
    first, last = load(array, at), load(array, at + (side + 1) * step)
    (a, b), (c, e) = _load_pair(array, at + step, step), _load_pair(array, at + 3 * step, step)
    if side == 4:
        d1, d2, d3 = (last - b) * 4 - e * 2, first * -5 - a * 4 - c, b + e * 2 - last * 5
        store_all(array, at, step, (first * 4, d1, d2, d3, first + a + c, last))
    else:
        f, g = _load_pair(array, at + 5 * step, step)
        d1, d2 = b - last + e * 0.5 + g * 2, a - first * 5.25 + c * 0.25 + f * 4
        d3, d4 = last * 5.25 - b * 4.25 - (e + g) * 2.5, first * 5.25 - a * 4.25 - c * 1.25 - f * 5
        store_all(array, at, step, (first, d1, d2, d3, d4, b - last * 5.25 + e * 2 + g * 0.5, a - first + c + f, last))


@inline
def to_output(array: Array, at: int, step: int, side: int) -> None:
    first, last = load(array, at), load(array, at + (side + 1) * step)
    (a, b), (c, e) = _load_pair(array, at + step, step), _load_pair(array, at + 3 * step, step)
    y0, y1, y2, y3 = first + a + c, b + e * 2, a + c * 4, b + e * 8
    if side == 4:
        store_all(array, at, step, (y0, y1, y2, y3 + last))
    else:
        f, g = _load_pair(array, at + 5 * step, step)
        y4, y5 = a + c * 16 + f * 0.0625, b + e * 32 + g * 0.03125 + last
        store_all(array, at, step, (y0 + f, y1 + g * 0.5, y2 + f * 0.25, y3 + g * 0.125, y4, y5))


@inline
def from_output(array: Array, at: int, step: int, side: int) -> None:
    """The transpose of `to_output`."""
    y0, y1, y2, y3 = _load_four(array, at, step)
    a, b, c, e = y0 + y2, y1 + y3, y0 + y2 * 4, y1 * 2 + y3 * 8
    if side == 4:
        store_all(array, at, step, (y0, a + b, a - b, c + e, c - e, y3))
    else:
        y4, y5 = load(array, at + 4 * step), load(array, at + 5 * step)
        a, b, c, e = a + y4, b + y5, c + y4 * 16, e + y5 * 32
        f, g = y0 + y2 * 0.25 + y4 * 0.0625, y1 * 0.5 + y3 * 0.125 + y5 * 0.03125
        store_all(array, at, step, (y0, a + b, a - b, c + e, c - e, f + g, f - g, y5))
