"""Numba kernels of scene mixing. `power` is `(scenes, times, bands)`, and `crops` is as `crops_of` gives them."""

import numpy as np

from aclib.backend.arrays import Array, Rows, Table, Vector
from aclib.backend.cpu.jit import kernel
from aclib.backend.ops.conv import FIXED_ONE
from aclib.backend.ops.scenes import EVERY_CLASS, NO_NOISE, Scene, SceneCrop, Span, SpanKind

NOTHING = -1  # in place of a row, where a crop shows none
# What is known of a class at one time. Where crops differ, the higher rank holds.
ABSENT_RANK, UNEXAMINED_RANK, TAGGED_RANK, PRESENT_RANK = range(4)


@kernel
def shown_rows(crops: Table, times: int) -> Table:
    """Return the row of the frames that each crop shows at each time, or NOTHING: `(scenes, crops, times)`."""
    shown = np.full((crops.shape[0], crops.shape[1], times), NOTHING, np.int32)
    for scene, number in np.ndindex(crops.shape[:2]):
        crop = crops[scene, number]
        length = crop[SceneCrop.LENGTH.value]
        if length == 0:
            continue
        for time in range(times):
            row = crop[SceneCrop.OFFSET.value] + time * crop[SceneCrop.SPEED.value] // FIXED_ONE
            if crop[SceneCrop.REPEATS.value]:
                row %= length
            if 0 <= row < length:
                shown[scene, number, time] = crop[SceneCrop.FIRST_ROW.value] + row
    return shown


@kernel
def fill_background(noise: Rows, scenes: Table, gains: Rows, floors: Vector, power: Array) -> None:
    """Store each scene's floor plus its noise."""
    _, times, bands = power.shape
    for scene in range(len(scenes)):
        start, floor = scenes[scene, Scene.NOISE_ROW.value], floors[scene]
        if start == NO_NOISE:
            power[scene] = floor
            continue
        for time in range(times):
            source = noise[(start + time) % len(noise)]
            for band in range(bands):
                power[scene, time, band] = floor + gains[scene, band] * source[band]


@kernel
def add_crops(frames: Rows, crops: Table, shown: Table, gains: Array, power: Array) -> None:
    """Add every crop, times its gains, which are `(scenes, crops, bands)`."""
    _, times, bands = power.shape
    for scene, number in np.ndindex(crops.shape[:2]):
        shift, gain = crops[scene, number, SceneCrop.BAND_SHIFT.value], gains[scene, number]
        # The bands from `low` to `high` have a source of their own; the others repeat an edge.
        low, high = min(max(-shift, 0), bands), max(min(bands - shift, bands), 0)
        for time in range(times):
            row = shown[scene, number, time]
            if row == NOTHING:
                continue
            for band in range(low):
                power[scene, time, band] += gain[band] * frames[row, 0]
            for band in range(low, high):
                # Unsigned indices spare the test for a negative one, so that this loop vectorises.
                to, source = np.uintp(band), np.uintp(band + shift)
                power[scene, time, to] += gain[to] * frames[row, source]
            for band in range(high, bands):
                power[scene, time, band] += gain[band] * frames[row, bands - 1]


@kernel
def normalize_and_mask(scenes: Table, mean: float, scale: float, logs: Array) -> None:
    for scene in range(len(scenes)):
        values = logs[scene].ravel()
        for i in range(len(values)):
            values[i] = (values[i] - mean) * scale
        times, bands = scenes[scene, Scene.TIME_MASK.value :], scenes[scene, Scene.BAND_MASK.value :]
        logs[scene, max(times[0], 0) : max(times[1], 0)] = 0
        logs[scene, :, max(bands[0], 0) : max(bands[1], 0)] = 0


@kernel
def fill_targets(spans: Table, crops: Table, shown: Table, targets: Array) -> None:
    """Store the targets, which are `(scenes, times / stride, classes)`."""
    classes, times = targets.shape[2], shown.shape[2]
    ranks = np.zeros((classes, times), np.uint8)
    is_marked = np.zeros(classes, np.bool_)
    for scene in range(len(crops)):
        for number in range(crops.shape[1]):
            crop = crops[scene, number]
            own_spans = spans[crop[SceneCrop.FIRST_SPAN.value] : crop[SceneCrop.END_SPAN.value]]
            _mark_spans(own_spans, shown[scene, number], ranks, is_marked)
        targets[scene] = 0
        for label in range(classes):
            if is_marked[label]:
                _ranks_to_targets(ranks[label], targets[scene, :, label])
                ranks[label] = ABSENT_RANK
                is_marked[label] = False


@kernel
def _mark_spans(spans: Table, rows: Table, ranks: Array, is_marked: Array) -> None:
    """Raise `ranks`, which is `(classes, times)`, wherever one crop's `rows` lie in a span."""
    lowest = highest = rows.max()
    for row in rows:
        if row != NOTHING:
            lowest = min(lowest, row)
    for span in range(len(spans)):
        first, end = spans[span, Span.FIRST_ROW.value], spans[span, Span.END_ROW.value]
        if end <= lowest or first > highest:
            continue
        kind, named = spans[span, Span.KIND.value], spans[span, Span.CLASS.value]
        rank = UNEXAMINED_RANK
        if kind == SpanKind.TAGGED.value:
            rank = TAGGED_RANK
        elif kind == SpanKind.PRESENT.value:
            rank = PRESENT_RANK
        for label in range(len(ranks)) if named == EVERY_CLASS else range(named, named + 1):
            is_marked[label] = True
            for time in range(len(rows)):
                is_inside = (rows[time] >= first) & (rows[time] < end)
                ranks[label, time] = max(ranks[label, time], np.uint8(rank if is_inside else ABSENT_RANK))


@kernel
def _ranks_to_targets(ranks: Array, targets: Vector) -> None:
    stride = len(ranks) // len(targets)
    for frame in range(len(targets)):
        present, highest = 0, ABSENT_RANK
        for time in range(frame * stride, (frame + 1) * stride):
            rank = ranks[np.uintp(time)]
            present += rank == PRESENT_RANK
            highest = max(highest, rank)
        if highest == PRESENT_RANK:
            targets[frame] = present / stride
        elif highest == TAGGED_RANK:
            targets[frame] = SpanKind.TAGGED.value
        elif highest == UNEXAMINED_RANK:
            targets[frame] = SpanKind.UNEXAMINED.value
