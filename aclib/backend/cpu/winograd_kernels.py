"""Winograd's F(4 x 4, 3 x 3), after Lavin and Gray, with batch norm, PReLU and pooling fused into its transforms.

`tiles` is tiles x 36 x pitch and holds the tiles from number `first` on; tiles count along frequency, then time,
then the batch. Each transform runs down the six columns of a tile and then along its six rows, in place.
"""

from aclib.backend.base import Array
from aclib.backend.cpu.jit import inline, kernel
from aclib.backend.cpu.prelu_pool import Vector, activate, activate_and_pool, deactivate, spread
from aclib.backend.cpu.simd import LANES, load, splat, store

Six = tuple[Vector, ...]


@inline
def _from_input(d0: Vector, d1: Vector, d2: Vector, d3: Vector, d4: Vector, d5: Vector) -> Six:
    a, b, c, e = d4 - d2 * 4, d3 - d1 * 4, d4 - d2, (d3 - d1) * 2
    return d0 * 4 - d2 * 5 + d4, a + b, a - b, c + e, c - e, d1 * 4 - d3 * 5 + d5


@inline
def _to_input(v0: Vector, v1: Vector, v2: Vector, v3: Vector, v4: Vector, v5: Vector) -> Six:
    """The transpose of `_from_input`."""
    a, b, c, e = v1 + v2, v1 - v2, v3 + v4, (v3 - v4) * 2
    return v0 * 4, (v5 - b) * 4 - e, v0 * -5 - a * 4 - c, b + e - v5 * 5, v0 + a + c, v5


@inline
def _to_output(m0: Vector, m1: Vector, m2: Vector, m3: Vector, m4: Vector, m5: Vector) -> Six:
    a, b, c, e = m1 + m2, m1 - m2, m3 + m4, m3 - m4
    return m0 + a + c, b + e * 2, a + c * 4, b + e * 8 + m5


@inline
def _from_output(y0: Vector, y1: Vector, y2: Vector, y3: Vector) -> Six:
    """The transpose of `_to_output`."""
    a, b, c, e = y0 + y2, y1 + y3, y0 + y2 * 4, y1 * 2 + y3 * 8
    return y0, a + b, a - b, c + e, c - e, y3


@inline
def _corner(tile: int, height: int, width: int) -> tuple[int, int, int]:
    """The image, row and column of a tile's first output."""
    across, down = (width + 3) // 4, (height + 3) // 4
    return tile // (across * down), tile // across % down * 4, tile % across * 4


@inline
def _load6(array: Array, at: int, step: int) -> Six:
    return (
        load(array, at), load(array, at + step), load(array, at + 2 * step),
        load(array, at + 3 * step), load(array, at + 4 * step), load(array, at + 5 * step),
    )  # fmt: skip


@inline
def _load4(array: Array, at: int, step: int) -> Six:
    return load(array, at), load(array, at + step), load(array, at + 2 * step), load(array, at + 3 * step)


@inline
def _store_all(array: Array, at: int, step: int, vectors: Six) -> None:
    for i in range(len(vectors)):
        store(array, at + i * step, vectors[i])


@kernel
def transform_input(x: Array, scale: Array, shift: Array, tiles: Array, first: int) -> None:
    """Tiles of `x * scale + shift`, which is zero beyond the image."""
    _, height, width, channels = x.shape
    pitch = tiles.shape[2]
    for number in range(len(tiles)):
        image, top, left = _corner(first + number, height, width)
        base = number * 36 * pitch
        for i in range(6):
            for j in range(6):
                row, column, at = top + i - 1, left + j - 1, base + (6 * i + j) * pitch
                source = ((image * height + row) * width + column) * channels
                if 0 <= row < height and 0 <= column < width:
                    for c in range(0, channels, LANES):
                        store(tiles, at + c, load(x, source + c) * load(scale, c) + load(shift, c))
                else:
                    for c in range(0, channels, LANES):
                        store(tiles, at + c, splat(0))
            for at in range(base + 6 * i * pitch, base + 6 * i * pitch + channels, LANES):
                _store_all(tiles, at, pitch, _from_input(*_load6(tiles, at, pitch)))
        for j in range(6):
            for at in range(base + j * pitch, base + j * pitch + channels, LANES):
                _store_all(tiles, at, 6 * pitch, _from_input(*_load6(tiles, at, 6 * pitch)))


@kernel
def finish_output(
    tiles: Array, first: int, height: int, width: int, pool: int, bias: Array, slopes: Array, y: Array, codes: Array
) -> None:
    _, rows, columns, channels = y.shape
    pitch = tiles.shape[2]
    for number in range(len(tiles)):
        image, top, left = _corner(first + number, height, width)
        base = number * 36 * pitch
        for i in range(6):
            for at in range(base + 6 * i * pitch, base + 6 * i * pitch + channels, LANES):
                _store_all(tiles, at, pitch, _to_output(*_load6(tiles, at, pitch)))
        for j in range(4):
            for c in range(0, channels, LANES):
                at, b = base + j * pitch + c, load(bias, c)
                z0, z1, z2, z3 = _to_output(*_load6(tiles, at, 6 * pitch))
                _store_all(tiles, at, 6 * pitch, (z0 + b, z1 + b, z2 + b, z3 + b))
        for i in range(0, min(4, rows * pool - top), pool):
            for j in range(0, min(4, columns * pool - left), pool):
                target = ((image * rows + (top + i) // pool) * columns + (left + j) // pool) * channels
                for c in range(0, channels, LANES):
                    at, slope = base + (6 * i + j) * pitch + c, load(slopes, c)
                    if pool == 1:
                        best, code = activate(load(tiles, at), slope, 0)
                    else:
                        z0, z1 = load(tiles, at), load(tiles, at + pitch)
                        z2, z3 = load(tiles, at + 6 * pitch), load(tiles, at + 7 * pitch)
                        best, code = activate_and_pool(z0, z1, z2, z3, slope)
                    store(y, target + c, best)
                    store(codes, target + c, code)


@kernel
def transform_delta(
    delta: Array, y: Array, codes: Array, slopes: Array, height: int, width: int, pool: int, tiles: Array, first: int,
    sums: Array,
) -> None:  # fmt: skip
    """The transpose of `finish_output`. `sums` gains the bias's gradient, and the slopes' times the slopes."""
    _, rows, columns, channels = y.shape
    pitch = tiles.shape[2]
    for number in range(len(tiles)):
        image, top, left = _corner(first + number, height, width)
        base = number * 36 * pitch
        for i in range(0, 4, pool):
            for j in range(0, 4, pool):
                inside = top + i < rows * pool and left + j < columns * pool
                source = ((image * rows + (top + i) // pool) * columns + (left + j) // pool) * channels
                for c in range(0, channels, LANES):
                    at, gradient, place = base + (6 * i + j) * pitch + c, splat(0), splat(0)
                    if inside:
                        gradient, place, tilt = deactivate(
                            load(delta, source + c), load(y, source + c), load(codes, source + c), load(slopes, c)
                        )
                        store(sums, c, load(sums, c) + gradient)
                        store(sums, channels + c, load(sums, channels + c) + tilt)
                    if pool == 1:
                        store(tiles, at, gradient)
                    else:
                        d0, d1, d2, d3 = spread(gradient, place)
                        _store_all(tiles, at, pitch, (d0, d1))
                        _store_all(tiles, at + 6 * pitch, pitch, (d2, d3))
        for j in range(4):
            for at in range(base + j * pitch, base + j * pitch + channels, LANES):
                _store_all(tiles, at, 6 * pitch, _from_output(*_load4(tiles, at, 6 * pitch)))
        for i in range(6):
            for at in range(base + 6 * i * pitch, base + 6 * i * pitch + channels, LANES):
                _store_all(tiles, at, pitch, _from_output(*_load4(tiles, at, pitch)))


@kernel
def add_input_delta(tiles: Array, first: int, out: Array) -> None:
    """The transpose of `transform_input`. Tiles overlap, so `out` must start at zero and belong to one thread."""
    _, height, width, channels = out.shape
    pitch = tiles.shape[2]
    for number in range(len(tiles)):
        image, top, left = _corner(first + number, height, width)
        base = number * 36 * pitch
        for i in range(6):
            for at in range(base + 6 * i * pitch, base + 6 * i * pitch + channels, LANES):
                _store_all(tiles, at, pitch, _to_input(*_load6(tiles, at, pitch)))
        for j in range(6):
            for at in range(base + j * pitch, base + j * pitch + channels, LANES):
                _store_all(tiles, at, 6 * pitch, _to_input(*_load6(tiles, at, 6 * pitch)))
        for row in range(max(top - 1, 0), min(top + 5, height)):
            for column in range(max(left - 1, 0), min(left + 5, width)):
                at = base + (6 * (row - top + 1) + column - left + 1) * pitch
                target = ((image * height + row) * width + column) * channels
                for c in range(0, channels, LANES):
                    store(out, target + c, load(out, target + c) + load(tiles, at + c))
