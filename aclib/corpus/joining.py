"""One corpus from parts that lie apart, such as a corpus and its test set."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from aclib.core.errors import AclibError
from aclib.core.events import Event
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.datadir.contents import Member
from aclib.corpus.parts import fold_within

BLOCK_SUFFIX = "-block"  # and a number, after the source of a recording that is cut into blocks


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
        for identity in (re.sub(rf"{BLOCK_SUFFIX}\d+$", "", member.source), location):
            other = first.setdefault(identity, member)
            if other.fold != member.fold and (other.fold in folds or member.fold in folds):
                raise AclibError(
                    f"{data.recordings[other.recording]} in fold {other.fold} and {location} in fold {member.fold} "
                    f"are one source ({identity}), so test sounds would leak into training"
                )
