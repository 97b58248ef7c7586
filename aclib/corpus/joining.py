"""One corpus from parts that lie apart, such as a corpus and its test set."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from aclib.core.errors import AclibError
from aclib.core.events import Event
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.datadir.contents import Member
from aclib.corpus.parts import fold_within

BLOCK_SUFFIX = "-block"  # and a number, after the source of a recording that is cut into blocks


def without_block(source: str) -> str:
    """Return the source of the whole recording."""
    return re.sub(rf"{BLOCK_SUFFIX}\d+$", "", source)


def combined(parts: Sequence[DataDir]) -> DataDir:
    """Return parts of one corpus as one, with their names, sources and folds as they are."""
    recordings: dict[str, str] = {}
    unexamined: dict[str, set[Event]] = defaultdict(set)
    for part in parts:
        for name, location in part.recordings.items():
            if recordings.setdefault(name, location) != location:
                raise AclibError(f"the recording {name} is both {recordings[name]} and {location}")
        for name, events in part.unexamined.items():
            unexamined[name].update(events)
    members = [member for part in parts for member in part.members]
    places: dict[object, str] = {}
    for member in members:
        identity = member.key if isinstance(member, Clip) else (member.recording, member.span)
        if identity in places:
            raise AclibError(f"{member.place}: this is already listed at {places[identity]}")
        places[identity] = member.place
    unknown = {name: tuple(sorted(events)) for name, events in unexamined.items()}
    return DataDir(recordings, (), unexamined=unknown).with_members(members)


def joined(parts: Mapping[str, DataDir]) -> DataDir:
    """One corpus from parts that were read apart, whose names get the part as a prefix if they would collide."""
    recordings: dict[str, str] = {}
    members: list[Member] = []
    unexamined: dict[str, tuple[Event, ...]] = {}
    for part, data in parts.items():
        if part != "train" and (own := set(data.folds) & {"train", "valid"} - {part}):
            raise AclibError(f"the {part} part has a {min(own)} part of its own")
        if part == "train" and (twice := set(data.folds) & set(parts) - {part}):
            raise AclibError(f"the corpus already has a {min(twice)} part")
        taken = {*recordings, *(member.key for member in members if isinstance(member, Clip))}
        prefix = "" if taken.isdisjoint({*data.recordings, *(clip.key for clip in data.clips)}) else f"{part}-"
        recordings |= {prefix + name: location for name, location in data.recordings.items()}
        unexamined |= {prefix + name: events for name, events in data.unexamined.items()}
        for member in data.members:
            member = replace(member, recording=prefix + member.recording, fold=fold_within(part, member.fold))
            members.append(replace(member, key=prefix + member.key) if isinstance(member, Clip) else member)
    data = DataDir(recordings, (), unexamined=unexamined).with_members(members)
    check_apart(data, parts.keys() - {"train"})
    return data


def check_apart(data: DataDir, folds: Collection[str]) -> None:
    """Refuse a file, or a source, that is both in one of these folds and outside it, whatever its labels."""
    first: dict[str, Member] = {}
    for member in data.members:
        location = data.recordings[member.recording]
        for identity in (without_block(member.source), location):
            other = first.setdefault(identity, member)
            if other.fold != member.fold and (other.fold in folds or member.fold in folds):
                raise AclibError(
                    f"{data.recordings[other.recording]} in fold {other.fold} and {location} in fold {member.fold} "
                    f"are one source ({identity}), so test sounds would leak into training"
                )
