"""Images to Winograd tiles and back, with batch norm, PReLU and pooling done on the way.

`tiles` is span x span x room x channels, where a tile of `span` inputs a side gives `span - 2` outputs. It holds
`count` tiles from number `first` on; they count along frequency, then time, then the batch.
"""

from aclib.backend.arrays import Array, Images, Vector
from aclib.backend.cpu.jit import inline, kernel
from aclib.backend.cpu.prelu_pool import activate, activate_and_pool, activate_and_pool_pair, deactivate, spread
from aclib.backend.cpu.simd import LANES, load, splat, store
from aclib.backend.cpu.winograd_transforms import from_input, from_output, to_input, to_output


@inline
def _corner(tile: int, side: int, height: int, width: int) -> tuple[int, int, int]:
    """The image, row and column of a tile's first output."""
    across, down = (width + side - 1) // side, (height + side - 1) // side
    return tile // (across * down), tile // across % down * side, tile % across * side


@kernel
def transform_input(x: Images, scale: Vector, shift: Vector, tiles: Array, first: int, count: int) -> None:
    """Tiles of `x * scale + shift`, which is zero beyond the image."""
    (_, height, width, channels), (span, _, room, padded) = x.shape, tiles.shape
    side, pitch, line = span - 2, room * padded, span * room * padded
    for number in range(count):
        (image, top, left), base = _corner(first + number, side, height, width), number * padded
        for i in range(span):
            for j in range(span):
                row, column, at = top + i - 1, left + j - 1, base + i * line + j * pitch
                source = ((image * height + row) * width + column) * channels
                if 0 <= row < height and 0 <= column < width:
                    for c in range(0, channels, LANES):
                        store(tiles, at + c, load(x, source + c) * load(scale, c) + load(shift, c))
                else:
                    for c in range(0, channels, LANES):
                        store(tiles, at + c, splat(0))
            for c in range(0, channels, LANES):
                from_input(tiles, base + i * line + c, pitch, side)
        for j in range(span):
            for c in range(0, channels, LANES):
                from_input(tiles, base + j * pitch + c, line, side)


@kernel
def finish_output(
    tiles: Array, first: int, count: int, height: int, width: int, down: int, across: int, bias: Vector, slopes: Vector,
    y: Images, codes: Array,
) -> None:  # fmt: skip
    (_, rows, columns, channels), (span, _, room, padded) = y.shape, tiles.shape
    side, pitch, line = span - 2, room * padded, span * room * padded
    for number in range(count):
        (image, top, left), base = _corner(first + number, side, height, width), number * padded
        for i in range(span):
            for c in range(0, channels, LANES):
                to_output(tiles, base + i * line + c, pitch, side)
        for j in range(side):
            for c in range(0, channels, LANES):
                to_output(tiles, base + j * pitch + c, line, side)
        for i in range(0, min(side, rows * down - top), down):
            for j in range(0, min(side, columns * across - left), across):
                target = ((image * rows + (top + i) // down) * columns + (left + j) // across) * channels
                for c in range(0, channels, LANES):
                    at, b, slope = base + i * line + j * pitch + c, load(bias, c), load(slopes, c)
                    z0 = load(tiles, at) + b
                    if down == 2 and across == 2:
                        z1 = load(tiles, at + pitch) + b
                        z2, z3 = load(tiles, at + line) + b, load(tiles, at + line + pitch) + b
                        best, code = activate_and_pool(z0, z1, z2, z3, slope)
                    elif across == 2:
                        best, code = activate_and_pool_pair(z0, load(tiles, at + pitch) + b, slope, 1)
                    elif down == 2:
                        best, code = activate_and_pool_pair(z0, load(tiles, at + line) + b, slope, 2)
                    else:
                        best, code = activate(z0, slope, 0)
                    store(y, target + c, best)
                    store(codes, target + c, code)


@kernel
def transform_delta(
    delta: Images, y: Images, codes: Array, slopes: Vector, height: int, width: int, down: int, across: int,
    tiles: Array, first: int, count: int, sums: Array,
) -> None:  # fmt: skip
    """The transpose of `finish_output`. `sums` gains the bias's gradient, and the slopes' times the slopes."""
    (_, rows, columns, channels), (span, _, room, padded) = y.shape, tiles.shape
    side, pitch, line = span - 2, room * padded, span * room * padded
    for number in range(count):
        (image, top, left), base = _corner(first + number, side, height, width), number * padded
        for i in range(0, side, down):
            for j in range(0, side, across):
                inside = top + i < rows * down and left + j < columns * across
                source = ((image * rows + (top + i) // down) * columns + (left + j) // across) * channels
                for c in range(0, channels, LANES):
                    at, gradient, place = base + i * line + j * pitch + c, splat(0), splat(0)
                    if inside:
                        gradient, place, tilt = deactivate(
                            load(delta, source + c), load(y, source + c), load(codes, source + c), load(slopes, c)
                        )
                        store(sums, c, load(sums, c) + gradient)
                        store(sums, channels + c, load(sums, channels + c) + tilt)
                    d0, d1, d2, d3 = spread(gradient, place)
                    store(tiles, at, d0)
                    if across == 2:
                        store(tiles, at + pitch, d1)
                    if down == 2:
                        store(tiles, at + line, d2)
                    if down == 2 and across == 2:
                        store(tiles, at + line + pitch, d3)
        for j in range(side):
            for c in range(0, channels, LANES):
                from_output(tiles, base + j * pitch + c, line, side)
        for i in range(span):
            for c in range(0, channels, LANES):
                from_output(tiles, base + i * line + c, pitch, side)


@kernel
def add_input_delta(tiles: Array, first: int, count: int, out: Images) -> None:
    """The transpose of `transform_input`. Tiles overlap, so `out` must start at zero and belong to one thread."""
    (_, height, width, channels), (span, _, room, padded) = out.shape, tiles.shape
    side, pitch, line = span - 2, room * padded, span * room * padded
    for number in range(count):
        (image, top, left), base = _corner(first + number, side, height, width), number * padded
        for i in range(span):
            for c in range(0, channels, LANES):
                to_input(tiles, base + i * line + c, pitch, side)
        for j in range(span):
            for c in range(0, channels, LANES):
                to_input(tiles, base + j * pitch + c, line, side)
        for row in range(max(top - 1, 0), min(top + side + 1, height)):
            for column in range(max(left - 1, 0), min(left + side + 1, width)):
                at = base + (row - top + 1) * line + (column - left + 1) * pitch
                target = ((image * height + row) * width + column) * channels
                for c in range(0, channels, LANES):
                    store(out, target + c, load(out, target + c) + load(tiles, at + c))
