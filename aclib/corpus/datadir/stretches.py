"""A data directory as targets: the stretches of time that were examined, and what is known of each."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aclib.core.events import Event, Seconds
from aclib.core.targets import Targets, is_background
from aclib.core.timeline import Timeline
from aclib.corpus.datadir.contents import RECORDING_END, Clip, DataDir, Examined, Member


@dataclass(frozen=True)
class Stretch:
    """A part of a recording that someone examined. Nothing is known of the time outside all stretches."""

    recording: str
    source: str
    onset: Seconds
    offset: Seconds | None  # None for the recording's end
    keys: tuple[str, ...]  # of the clips that lie in it, by onset
    targets: Targets  # times count from the recording's start


def stretches_of(data: DataDir) -> list[Stretch]:
    """Every examined stretch, by recording and onset.

    Where labels are timed, that is a recording or a block of it, with events. Any other clip is a stretch with tags.
    """
    unexamined = {recording: Timeline(events) for recording, events in data.unexamined.items()}
    stretches = []
    for member, clips in grouped_clips(data):
        onset, offset = time_of(member)
        # In a timed stretch, a clip of the whole recording says what is in it but not when.
        timed = [clip for clip in clips if isinstance(member, Examined) and not clip.is_whole]
        untimed = [clip for clip in clips if isinstance(member, Clip) or clip.is_whole]
        events = [Event(*time_of(clip), label) for clip in timed for label in clip.labels if not is_background(label)]
        targets = Targets(
            events=Timeline(events).between(onset, offset),
            tags=Targets.of_labels(label for clip in untimed for label in clip.labels).tags,
            unexamined=unexamined[member.recording].between(onset, offset) if member.recording in unexamined else (),
        )
        keys = tuple(clip.key for clip in clips)
        end = None if offset == math.inf else offset
        stretches.append(Stretch(member.recording, member.source, onset, end, keys, targets))
    return stretches


def targets_of_keys(data: DataDir) -> dict[str, Targets]:
    """What is known of each clip. The clip of a timed event also holds those parts of other events that overlap it."""
    clips = {clip.key: clip for clip in data.clips}
    targets = {}
    for stretch in stretches_of(data):
        events, unexamined = Timeline(stretch.targets.events), Timeline(stretch.targets.unexamined)
        for key in stretch.keys:
            onset, offset = time_of(clips[key])
            is_all = len(stretch.keys) == 1 or clips[key].is_whole
            tags = stretch.targets.tags if is_all else ()
            # A tag of the whole stretch may or may not lie in a part of it.
            maybe = [] if is_all else [Event(onset, offset, tag) for tag in stretch.targets.tags]
            targets[key] = Targets(events.between(onset, offset), tags, (*unexamined.between(onset, offset), *maybe))
    return {key: targets[key] for key in clips}


def grouped_clips(data: DataDir) -> Iterator[tuple[Member, list[Clip]]]:
    """Each timed stretch with the clips that start in it, and each other clip with itself; by recording and onset."""
    examined: Mapping[str, list[Examined]] = defaultdict(list)
    for stretch in sorted(data.examined, key=time_of):
        examined[stretch.recording].append(stretch)

    groups: dict[Member, list[Clip]] = {stretch: [] for stretch in data.examined}
    for clip in sorted(data.clips, key=lambda clip: (time_of(clip), clip.key)):
        onset, own = time_of(clip)[0], examined[clip.recording]
        number = bisect.bisect_right(own, onset, key=lambda stretch: stretch.span[0]) - 1
        if number >= 0 and onset < time_of(own[number])[1]:
            groups[own[number]].append(clip)
        else:
            groups[clip] = [clip]
    yield from sorted(groups.items(), key=lambda group: (group[0].recording, time_of(group[0])))


def time_of(member: Member) -> tuple[Seconds, Seconds]:
    """Its onset and offset, with infinity for the recording's end."""
    onset, offset = member.span or (0.0, RECORDING_END)
    return onset, math.inf if offset == RECORDING_END else offset
