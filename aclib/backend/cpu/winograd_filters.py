"""3 x 3 weights to Winograd filters as `winograd_products` lays them out, and their gradient back."""

import numpy as np

from aclib.backend.arrays import round_up
from aclib.backend.cpu.simd import WIDE_LANES
from aclib.backend.cpu.winograd_products import ROWS, multiply
from aclib.backend.cpu.winograd_transforms import TAP_TRANSFORMS
from aclib.backend.cpu.workers import ELEMENT_WORK, Workers
from aclib.core.arrays import Matrix
from aclib.core.scratch import Scratch

FILTER_TRANSFORMS = {side: np.kron(taps, taps).astype(np.float32) for side, taps in TAP_TRANSFORMS.items()}
TRANSPOSING_WORK = 4 * ELEMENT_WORK


def to_filters(taps: Matrix, side: int, workers: Workers, room: Scratch) -> Matrix:
    """For taps of depth x 9 x channels. The result lies in `room` until its next use."""
    places, (depth, _, channels) = len(FILTER_TRANSFORMS[side]), taps.shape
    padded = np.pad(taps, ((0, 0), (0, 0), (0, -channels % WIDE_LANES))) if channels % WIDE_LANES else taps
    source = padded.reshape(depth, 9, -1, WIDE_LANES).transpose(2, 0, 1, 3)
    panels = room.get("taps", *source.shape)
    workers.split(lambda a, b: np.copyto(panels[a:b], source[a:b]), len(panels), panels.size * TRANSPOSING_WORK, 1)
    transform = np.resize(FILTER_TRANSFORMS[side], (1, round_up(places, ROWS), 9))
    filters = room.get("filters", 1, transform.shape[1], panels.size // 9)

    def job(first: int, last: int) -> None:
        multiply(transform[:, first:last], last - first, panels.reshape(1, -1, 9, WIDE_LANES), filters[:, first:last])

    workers.split(job, transform.shape[1], filters.size * ELEMENT_WORK, align=ROWS)
    return filters[0, :places].reshape(places, -1, depth, WIDE_LANES)


def tap_gradient(filter_gradient: Matrix, side: int) -> Matrix:
    """The transpose of `to_filters`, as a view: depth x 9 x panels x WIDE_LANES, with the padding."""
    taps = FILTER_TRANSFORMS[side].T @ filter_gradient.reshape(len(filter_gradient), -1)
    return taps.reshape(9, *filter_gradient.shape[1:]).transpose(2, 0, 1, 3)
