"""What scenes are made of: the pieces of a corpus, with when each class sounds in them and how loud their noise is."""

from dataclasses import dataclass

import numpy as np

from aclib.backend.ops.scenes import Span, SpanKind
from aclib.core.arrays import Indices
from aclib.corpus.selection import Pieces, Selection
from aclib.nnet.spans import FLOOR_PERCENTILE, sounding_spans, spans_of, spans_within


def has_isolated_sounds(data: Selection) -> bool:
    """Tell a corpus of clips that each hold one sound, or background, from one of recordings as they came."""
    return not any(targets.events or targets.unexamined or len(targets.tags) > 1 for targets in data.targets)


@dataclass(frozen=True)
class Sounds:
    pieces: Pieces
    spans: Indices  # (spans, Span.COLUMNS), piece by piece, each in its piece's own frames
    span_bounds: Indices  # where each piece's spans start, and then their number
    floors: np.ndarray  # of each piece: the typical log power of a band between the sounds
    are_isolated: bool

    @classmethod
    def of(cls, data: Selection, pieces: Pieces) -> "Sounds":
        """The pending steps must give log mel spectra relative to the nearby peak."""
        are_isolated = has_isolated_sounds(data)
        spans, floors = [], []
        known, known_of = np.zeros((0, Span.COLUMNS), np.int64), -1
        for number, owner in enumerate(pieces.owners.tolist()):
            spectra = data.read(pieces, number)
            floors.append(np.percentile(spectra.mean(axis=1), FLOOR_PERCENTILE))
            if are_isolated and not data.is_background[owner]:
                is_silent = np.ptp(spectra) == 0
                own = sounding_spans(spectra, int(pieces.classes[number]), data.header.frame_shift)
                spans.append(own[:0] if is_silent else own)
                continue
            if known_of != owner:
                known, known_of = spans_of(data, owner), owner
            spans.append(spans_within(known, int(pieces.firsts[number]), int(pieces.lasts[number])))
        bounds = np.cumsum([0, *map(len, spans)])
        return cls(pieces, np.concatenate(spans), bounds, np.array(floors), are_isolated)

    @property
    def span_owners(self) -> Indices:
        """The piece of each span."""
        return np.repeat(np.arange(len(self.pieces)), np.diff(self.span_bounds))

    def event_frames(self, classes: int) -> list[float]:
        """Return the median length of each class's timed events, or 0 if it has none."""
        timed = self.spans[self.spans[:, Span.KIND] == SpanKind.PRESENT]
        lengths = timed[:, Span.END_ROW] - timed[:, Span.FIRST_ROW]
        by_class = (lengths[timed[:, Span.CLASS] == number] for number in range(classes))
        return [float(np.median(own)) if len(own) else 0.0 for own in by_class]
