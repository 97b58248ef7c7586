"""A corpus with one folder per class."""

import re
from collections import defaultdict
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.naming import absolute, media_files, unique_keys
from aclib.io.media import key_for, source_for
from aclib.io.text import clean
from aclib.parallel.jobs import ordered_map


def read_folders(root: Path, source_pattern: re.Pattern[str] | None = None, workers: int | None = None) -> DataDir:
    """Each file is its own source, unless `source_pattern` finds the recording's name in its path."""
    files = media_files(root)
    if loose := [file.name for file in files if file.parent == root]:
        raise AclibError(f"{root}: these files are in no class's folder: {name_some(loose)}")
    if source_pattern:
        sources = [_named_source(file.relative_to(root).as_posix(), source_pattern) for file in files]
    else:
        sources = list(ordered_map(source_for, files, workers))
    keys, recordings, clips = unique_keys(files, root), {}, []
    labels_of_source = defaultdict(set)
    for file, source in zip(files, sources, strict=True):
        label = clean(file.relative_to(root).parts[0])
        recordings[keys[file]] = absolute(file)
        clips.append(Clip(keys[file], keys[file], source, label, place=str(file)))
        labels_of_source[source].add(label)
    if not source_pattern and (copies := [clip.key for clip in clips if len(labels_of_source[clip.source]) > 1]):
        log.warning("identical files lie in different classes: %s", name_some(copies))
    labels = {clip.label for clip in clips}
    folders = (entry for entry in root.iterdir() if entry.is_dir() and not entry.name.startswith((".", "__")))
    if empty := sorted(folder.name for folder in folders if clean(folder.name) not in labels):
        log.warning("%s: no audio in %s", root, name_some(empty))
    return DataDir(recordings, tuple(clips))


def _named_source(relative_path: str, pattern: re.Pattern[str]) -> str:
    match = pattern.search(relative_path)
    name = match and match[1 if pattern.groups else 0]
    if not name:
        raise AclibError(f"{relative_path}: --source-pattern finds no name in it")
    return key_for(name)
