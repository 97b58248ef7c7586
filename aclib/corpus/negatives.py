"""Negatives: recordings of other sounds, from which a detector learns what its classes are not."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.core.targets import BACKGROUND
from aclib.corpus import esc
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.freesound import metadata_files
from aclib.corpus.joining import without_block
from aclib.corpus.naming import absolute, media_files, unique_keys
from aclib.io.media import source_for
from aclib.parallel.jobs import ordered_map

SET_SUFFIX = re.compile(r" \([^()]*\)$")  # which the name of a set of annotations adds to its labels


def read_negatives(folder: Path, corpus: DataDir, workers: int | None = None) -> DataDir:
    """Return the folder's recordings as background, without any that shares its source with the corpus.

    Those stay out of every fold, not only the one that tests them: they may hold the corpus's classes.
    """
    if metadata_files(folder, esc.METADATA):
        log.info("ESC-50's licence (CC BY-NC) allows only non-commercial use")
        others = _without_classes(esc.read_esc(folder), corpus.classes)
        # Its files' names are unique to it, and so also reveal a copy in another format.
        names = {Path(location).stem for location in corpus.recordings.values()}
        taken = {clip.source for clip in others.clips if clip.key in names}
    else:
        others, taken = _read_any_folder(folder, workers), set()
    taken |= {without_block(member.source) for member in corpus.members}
    taken |= _sources_of_copies(others, corpus.recordings.values(), workers)

    if own := [clip.key for clip in others.clips if clip.source in taken]:
        log.info("leaving out %d files that come from the corpus's own recordings: %s", len(own), name_some(own))
    clips = [replace(clip, labels=(BACKGROUND,), fold=None) for clip in others.clips if clip.source not in taken]
    if not clips:
        raise AclibError(f"{folder}: it holds nothing but the corpus's own recordings and classes")
    log.info("%d files of negatives", len(clips))
    return others.with_clips(clips)


def _read_any_folder(folder: Path, workers: int | None) -> DataDir:
    files = media_files(folder)
    keys = unique_keys(files, folder)
    sources = ordered_map(source_for, files, workers)
    clips = tuple(Clip(keys[file], keys[file], source) for file, source in zip(files, sources, strict=True))
    return DataDir({keys[file]: absolute(file) for file in files}, clips)


def _without_classes(others: DataDir, classes: Collection[str]) -> DataDir:
    """Leave out these classes, however their case and punctuation differ."""
    named = {_letters(spelling) for label in classes for spelling in (label, SET_SUFFIX.sub("", label))}
    shared = [label for label in others.classes if _letters(label) in named]
    if shared:
        log.info("leaving out the classes that the corpus names: %s", ", ".join(shared))
    else:
        log.info("the corpus names none of its classes, so all are negatives: %s", ", ".join(others.classes))
    return others.with_classes(set(others.classes) - set(shared))


def _letters(label: str) -> str:
    return "".join(filter(str.isalnum, label.casefold()))


def _sources_of_copies(others: DataDir, locations: Iterable[str], workers: int | None) -> set[str]:
    """Return the sources of the clips whose files have the same bytes as one of `locations`."""
    sizes = {location: os.path.getsize(location) for location in locations if os.path.isfile(location)}
    other_sizes = {clip: os.path.getsize(others.recordings[clip.recording]) for clip in others.clips}
    shared = set(sizes.values()) & set(other_sizes.values())  # only files of such a size need reading

    contents = set(ordered_map(source_for, [name for name, size in sizes.items() if size in shared], workers))
    suspects = [clip for clip, size in other_sizes.items() if size in shared]
    found = ordered_map(source_for, [others.recordings[clip.recording] for clip in suspects], workers)
    return {clip.source for clip, content in zip(suspects, found, strict=True) if content in contents}
