"""What a data directory holds."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from aclib.core.errors import AclibError
from aclib.core.events import Event, Seconds

PARTS = ("train", "valid", "test")  # as the names of folds, these are a corpus's own split
OVERSHOOT_SECONDS = 0.5  # how far a segment may run past its recording, as in Kaldi
RECORDING_END = -1.0  # as the end of a span

Span = tuple[Seconds, Seconds]


@dataclass(frozen=True)
class Clip:
    """One key: a whole recording, or a segment of it."""

    key: str
    recording: str
    source: str
    labels: tuple[str, ...] = ()
    fold: str | None = None
    span: Span | None = None  # None for the whole recording
    place: str = ""  # the line that defines it, for errors

    @property
    def label(self) -> str | None:
        """Its label, if it has exactly one."""
        return self.labels[0] if len(self.labels) == 1 else None

    @property
    def is_whole(self) -> bool:
        return self.span in (None, (0, RECORDING_END))


@dataclass(frozen=True)
class Examined:
    """A stretch of a recording in which every event was marked. Its clips are those events; the rest of it is empty."""

    recording: str
    span: Span
    source: str
    fold: str | None = None
    place: str = ""  # the line that defines it, for errors


Member = Clip | Examined  # what has a source and a fold, and so goes to one part of a split


@dataclass(frozen=True)
class DataDir:
    recordings: Mapping[str, str]  # name to path or command
    clips: tuple[Clip, ...]
    examined: tuple[Examined, ...] = ()  # where labels are timed; a clip outside these stands for itself
    unexamined: Mapping[str, tuple[Event, ...]] = field(default_factory=dict)  # by recording, then class by class

    @property
    def members(self) -> tuple[Member, ...]:
        return (*self.clips, *self.examined)

    @property
    def folds(self) -> list[str]:
        return sorted({member.fold for member in self.members if member.fold is not None}, key=fold_order)

    @property
    def classes(self) -> list[str]:
        return sorted({label for clip in self.clips for label in clip.labels})

    @property
    def is_timed(self) -> bool:
        """Whether it has events: segments within examined stretches."""
        return bool(self.examined) and not all(clip.is_whole for clip in self.clips)

    @property
    def is_classification(self) -> bool:
        """Whether this is a set of clips with one label each, as opposed to timed events or tags."""
        return not self.is_timed and all(clip.label for clip in self.clips)

    def with_members(self, members: Iterable[Member]) -> "DataDir":
        """These clips and stretches, with just the recordings that they need."""
        members = list(members)
        recordings = {member.recording: self.recordings[member.recording] for member in members}
        return DataDir(
            recordings,
            tuple(member for member in members if isinstance(member, Clip)),
            tuple(member for member in members if isinstance(member, Examined)),
            {name: events for name, events in self.unexamined.items() if name in recordings},
        )

    def with_clips(self, clips: Iterable[Clip]) -> "DataDir":
        return self.with_members([*clips, *self.examined])

    def with_folds(self, fold_of: Callable[[Member], str | None]) -> "DataDir":
        return self.with_members(replace(member, fold=fold_of(member)) for member in self.members)

    def with_classes(self, classes: Collection[str]) -> "DataDir":
        """Without the labels of other classes, and without the clips that then have none."""
        clips = [replace(clip, labels=tuple(x for x in clip.labels if x in classes)) for clip in self.clips]
        unexamined = {
            name: tuple(event for event in events if event.label in classes) for name, events in self.unexamined.items()
        }
        return replace(self, unexamined=unexamined).with_clips(clip for clip in clips if clip.labels)


def differing_only_in_case(labels: Iterable[str]) -> list[str]:
    """The labels that have a twin in another letter case, twins side by side."""
    distinct = set(labels)
    spellings = Counter(label.casefold() for label in distinct)
    twins = [label for label in distinct if spellings[label.casefold()] > 1]
    return sorted(twins, key=lambda label: (label.casefold(), label))


def fold_order(fold: str) -> tuple[bool, int, str]:
    """Numbers by their value, then names."""
    return not fold.isdecimal(), len(fold) * fold.isdecimal(), fold


def check_span(onset: Seconds, offset: Seconds) -> None:
    if onset < 0:
        raise AclibError(f"the segment starts at {onset:g} s, before the recording does")
    if offset <= onset:
        raise AclibError(f"the segment ends at {offset:g} s, which is not after its start at {onset:g} s")


def span_within(onset: Seconds, offset: Seconds, duration: Seconds) -> Span:
    if onset >= duration:
        raise AclibError(f"starts at {onset:.3f} s, after the recording ends at {duration:.3f} s")
    if offset > duration + OVERSHOOT_SECONDS:
        raise AclibError(f"ends at {offset:.3f} s, well after the recording ends at {duration:.3f} s")
    return onset, duration if offset == RECORDING_END else min(offset, duration)
