"""Targets as spans of frames, the form in which a detector's loss and metric take them."""

import numpy as np

from aclib.backend.ops.scenes import Span, SpanKind
from aclib.core.arrays import Indices, Matrix
from aclib.corpus.selection import Selection
from aclib.features.augmentation import DECIBEL
from aclib.features.pooling import slide

# For a clip that holds one sound, in the natural log of power.
SOUND_BELOW_PEAK = 25 * DECIBEL
CLEAR_RISE, SOUND_ABOVE_FLOOR = 18 * DECIBEL, 6 * DECIBEL
FLOOR_PERCENTILE = 20
CLOSED_GAP_SECONDS = 0.3


def spans_of(data: Selection, utterance: int) -> Indices:
    """Return what is known of one utterance, in its own frames: `(spans, Span.COLUMNS)`."""
    targets, position = data.targets[utterance], data.positions[utterance]
    length, start = int(data.archive.lengths[position]), data.archive.starts[position]
    shift = data.archive.header.frame_shift
    number_of = data.class_number_of
    rows = [(0.0, np.inf, number_of[tag], SpanKind.TAGGED) for tag in targets.tags if tag in number_of]
    for kind, events in ((SpanKind.PRESENT, targets.events), (SpanKind.UNEXAMINED, targets.unexamined)):
        rows += [
            ((event.onset - start) / shift, (event.offset - start) / shift, number_of[event.label], kind)
            for event in events
            if event.label in number_of
        ]
    spans = np.reshape(rows, (-1, Span.COLUMNS))
    # A span holds the frames whose centres lie in it, and at least one.
    spans[:, Span.FIRST_ROW] = np.ceil(spans[:, Span.FIRST_ROW] - 1e-6)
    spans[:, Span.END_ROW] = np.maximum(np.ceil(spans[:, Span.END_ROW] - 1e-6), spans[:, Span.FIRST_ROW] + 1)
    return spans_within(spans, 0, length).astype(np.int64)


def spans_within(spans: np.ndarray, first: int, end: int) -> np.ndarray:
    """Return the parts of the spans between two frames, counted from the first."""
    kept = spans[(spans[:, Span.FIRST_ROW] < end) & (spans[:, Span.END_ROW] > first)]
    kept[:, : Span.CLASS] = np.clip(kept[:, : Span.CLASS], first, end) - first
    return kept


def sounding_spans(spectra: Matrix, class_number: int, frame_shift: float) -> Indices:
    """Return when the one sound of a clip is heard, judging by its log mel spectra: `(spans, Span.COLUMNS)`."""
    levels = np.log(np.exp(spectra).mean(axis=1))
    peak, floor = levels.max(), np.percentile(levels, FLOOR_PERCENTILE)
    least = peak - SOUND_BELOW_PEAK
    if peak - floor > CLEAR_RISE:
        least = max(least, floor + SOUND_ABOVE_FLOOR)
    half_gap = round(CLOSED_GAP_SECONDS / frame_shift / 2)
    widened = slide(np.maximum, np.pad(levels >= least, 2 * half_gap), 2 * half_gap + 1)
    sounding = slide(np.minimum, widened, 2 * half_gap + 1)
    edges = np.flatnonzero(np.diff(sounding, prepend=False, append=False)).reshape(-1, 2)
    return np.array([(first, end, class_number, SpanKind.PRESENT) for first, end in edges], np.int64)


def row_targets(spans: Indices, first_row: int, rows: int, stride: int, classes: int) -> Matrix:
    """Return the kind of span at the middle of some output rows, or 0 for absent: `(rows, classes)`."""
    targets = np.zeros((rows, classes), np.float32)
    near = spans_within(spans, first_row * stride, (first_row + rows) * stride)
    for kind in (SpanKind.UNEXAMINED, SpanKind.TAGGED, SpanKind.PRESENT):  # the later kind prevails
        for first, end, class_number, _ in near[near[:, Span.KIND] == kind].tolist():
            low = min(rows - 1, (first + stride // 2) // stride)
            targets[low : max(low + 1, (end + stride // 2) // stride), class_number] = kind
    return targets
