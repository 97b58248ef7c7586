"""One recording's annotations as clips and examined stretches."""

import bisect
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from aclib.core.errors import AclibError, concerning
from aclib.core.events import Event, Seconds
from aclib.core.progress import log
from aclib.core.targets import BACKGROUND
from aclib.corpus.annotations.annotation import Annotation
from aclib.corpus.annotations.timeline import background_of, block_boundaries, cut_at, is_sliver
from aclib.corpus.datadir import Clip, Examined, span_within
from aclib.corpus.datadir.contents import Member
from aclib.corpus.joining import BLOCK_SUFFIX
from aclib.corpus.naming import segment_key


@dataclass(frozen=True)
class AnnotatedRecording:
    name: str
    duration: Seconds
    source: str
    fold: str | None
    annotations: Sequence[Annotation]
    point_length: Seconds  # of the event around a point label

    def unexamined(self) -> tuple[Event, ...]:
        return tuple(sorted({self._event(annotation) for annotation in self.annotations if annotation.is_unknown}))

    def untimed_member(self, with_background: bool) -> Member:
        """In a corpus that has only tags, the recording is one clip."""
        place = self.annotations[0].place
        if labels := self._tags() or ({BACKGROUND} if with_background else set()):
            return Clip(self.name, self.name, self.source, tuple(sorted(labels)), self.fold, place=place)
        return Examined(self.name, (0.0, self.duration), self.source, self.fold, place)

    def timed_members(self, blocks: int, with_background: bool) -> list[Member]:
        """A stretch for each block, and a clip for each event and long gap.

        Tags of classes that have no times here become one clip of the whole. Such a class may be anywhere, so the
        recording then has no blocks and no background.
        """
        place = self.annotations[0].place
        events = self._events()
        tags = self._tags() - {event.label for event in events}
        members: list[Member] = []
        if tags:
            members.append(Clip(self.name, self.name, self.source, tuple(sorted(tags)), self.fold, place=place))
            if not events:
                return members

        boundaries = [] if tags else block_boundaries(events, self.duration, blocks)
        sources = [f"{self.source}{BLOCK_SUFFIX}{n + 1}" for n in range(blocks)] if boundaries else [self.source]
        for source, span in zip(sources, itertools.pairwise([0.0, *boundaries, self.duration]), strict=True):
            members.append(Examined(self.name, span, source, self.fold, place))

        pieces = list(cut_at(events, boundaries))
        if with_background and not tags:
            doubtful = [self._event(own) for own in self.annotations if own.is_unknown and own.event]
            gaps = cut_at(background_of([*events, *doubtful], self.duration), boundaries)
            pieces += [gap for gap in gaps if not is_sliver(gap, self.duration)]
        uses = Counter[str]()
        for piece in pieces:
            span = piece.onset, piece.offset
            key = segment_key(self.name, span)
            uses[key] += 1
            key += f"-{uses[key]}" if uses[key] > 1 else ""
            source = sources[bisect.bisect_right(boundaries, sum(span) / 2)]
            members.append(Clip(key, self.name, source, (piece.label,), self.fold, span, place))
        return members

    def _tags(self) -> set[str]:
        return {own.tag for own in self.annotations if own.tag and not own.is_unknown} - {BACKGROUND}

    def _events(self) -> list[Event]:
        listed = [self._event(own) for own in self.annotations if own.event and not own.is_unknown]
        events = sorted(set(listed))
        if len(events) < len(listed):
            log.info("%s: %d events repeat others exactly, and count once", self.name, len(listed) - len(events))
        return events

    def _event(self, annotation: Annotation) -> Event:
        """Its time within the recording. A tag has all of it."""
        onset, offset = annotation.span or (0.0, self.duration)
        if onset == offset:
            onset, offset = max(0.0, onset - self.point_length / 2), min(onset + self.point_length / 2, self.duration)
        with concerning(f"{annotation.place}: {annotation.label}"):
            onset, offset = span_within(onset, offset, self.duration)
            if round(offset, 6) == round(onset, 6):
                raise AclibError("the event lasts under a microsecond")
        return Event(onset, offset, str(annotation.label))


def agreed(annotations: Sequence[Annotation], role: str) -> str | None:
    """The recording's fold or source, on which all annotations that give one must agree."""
    places = {getattr(own, role): own.place for own in annotations if getattr(own, role)}
    if len(places) > 1:
        (first, first_place), (second, second_place), *_ = places.items()
        advice = "test sounds would leak into training" if role == "fold" else "--columns source= ignores that column"
        raise AclibError(
            f"{second_place}: the {role} is {second}, but {first} for the same recording at {first_place}; {advice}"
        )
    return next(iter(places), None)
