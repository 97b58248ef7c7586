"""The products between Winograd's transforms, one for each place in a tile.

They are too small to repay BLAS for copying the operands into its own layout. Here they are in the right one
already. Tiles are places x tiles x pitch, and filters are places x panels x depth x WIDE_LANES. Work goes in
patches of ROWS x WIDE_LANES that stay in registers, so arrays are padded to whole patches, with anything.
"""

import numpy as np

from aclib.backend.arrays import Array
from aclib.backend.cpu.jit import inline, kernel
from aclib.backend.cpu.simd import WIDE_LANES, load_wide, splat_wide, store

ROWS = 6  # with AVX2, their sums take twelve of the sixteen registers


@kernel
def multiply(tiles: Array, count: int, filters: Array, out: Array) -> None:
    """`out = tiles @ filters`, for the first `count` tiles."""
    (places, panels, depth, _), (_, room, pitch), out_pitch = filters.shape, tiles.shape, out.shape[2]
    for place in range(places):
        for tile in range(place * room, place * room + count, ROWS):
            for panel in range(panels):
                right = (place * panels + panel) * depth * WIDE_LANES
                sums = _patch(tiles, tile * pitch, pitch, 1, filters, right, WIDE_LANES, depth)
                _put(out, tile * out_pitch + panel * WIDE_LANES, out_pitch, sums, False)


@kernel
def correlate(tiles: Array, others: Array, count: int, out: Array, add: bool) -> None:
    """Store or add `tiles.T @ others`, laid out as filters."""
    (places, panels, depth, _), (_, room, pitch), other_pitch = out.shape, tiles.shape, others.shape[2]
    for place in range(places):
        for panel in range(panels):
            right = place * room * other_pitch + panel * WIDE_LANES
            for row in range(0, depth, ROWS):
                sums = _patch(tiles, place * room * pitch + row, 1, pitch, others, right, other_pitch, count)
                _put(out, ((place * panels + panel) * depth + row) * WIDE_LANES, WIDE_LANES, sums, add)


@inline
def _patch(
    left: Array, first: int, row_step: int, left_step: int, right: Array, at: int, right_step: int, depth: int
) -> Array:
    values = left.flat
    s0 = s1 = s2 = s3 = s4 = s5 = splat_wide(0)
    for _ in range(depth):
        vector = load_wide(right, at)
        s0 = s0 + vector * values[np.uintp(first)]
        s1 = s1 + vector * values[np.uintp(first + row_step)]
        s2 = s2 + vector * values[np.uintp(first + 2 * row_step)]
        s3 = s3 + vector * values[np.uintp(first + 3 * row_step)]
        s4 = s4 + vector * values[np.uintp(first + 4 * row_step)]
        s5 = s5 + vector * values[np.uintp(first + 5 * row_step)]
        first, at = first + left_step, at + right_step
    return s0, s1, s2, s3, s4, s5


@inline
def _put(out: Array, at: int, step: int, sums: Array, add: bool) -> None:
    for row in range(ROWS):
        store(out, at + row * step, sums[row] + load_wide(out, at + row * step) if add else sums[row])
