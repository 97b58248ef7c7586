"""A corpus with one folder per class."""

import re
from collections import defaultdict
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.core.targets import class_name
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.naming import absolute, media_files, unique_keys
from aclib.corpus.parts import parts_named, parts_of_files
from aclib.io.media import key_for, source_for
from aclib.io.text import clean
from aclib.parallel.jobs import ordered_map


def read_folders(root: Path, source_pattern: re.Pattern[str] | None = None, workers: int | None = None) -> DataDir:
    """Each file is its own source, unless `source_pattern` finds the recording's name in its path.

    Folders such as train/ and test/, above or below those of the classes, are the corpus's own split.
    """
    files = media_files(root)
    part_of = parts_of_files(root, files)
    class_folders = {file: _class_folder(root, file, part_of.get(file)) for file in files}
    if loose := [file.relative_to(root).as_posix() for file, folder in class_folders.items() if folder is None]:
        advice = "; recordings that are not sorted into classes need annotations" if len(loose) == len(files) else ""
        raise AclibError(f"{root}: these files are in no class's folder: {name_some(loose)}{advice}")
    if source_pattern:
        sources = [_named_source(file.relative_to(root).as_posix(), source_pattern) for file in files]
    else:
        sources = list(ordered_map(source_for, files, workers))

    keys, clips = unique_keys(files, root), []
    labels_of_source = defaultdict(set)
    for file, source in zip(files, sources, strict=True):
        label = class_name(clean(class_folders[file] or ""))
        clips.append(Clip(keys[file], keys[file], source, (label,), part_of.get(file), place=str(file)))
        labels_of_source[source].add(label)
    if not source_pattern and (copies := [clip.key for clip in clips if len(labels_of_source[clip.source]) > 1]):
        log.warning("identical files lie in different classes: %s", name_some(copies))

    used = {file.relative_to(root).parts[0] for file in files}
    folders = (entry for entry in root.iterdir() if entry.is_dir() and not entry.name.startswith((".", "__")))
    if empty := sorted(folder.name for folder in folders if folder.name not in used):
        log.warning("%s: no audio in %s", root, name_some(empty))
    return DataDir({keys[file]: absolute(file) for file in files}, tuple(clips))


def _class_folder(root: Path, file: Path, part: str | None) -> str | None:
    """The name of the first folder that is not the file's part of the split."""
    folders = list(file.relative_to(root).parts[:-1])
    if part and parts_named(folders[:1]):
        del folders[0]
    return folders[0] if folders else None


def _named_source(relative_path: str, pattern: re.Pattern[str]) -> str:
    match = pattern.search(relative_path)
    name = match and match[1 if pattern.groups else 0]
    if not name:
        raise AclibError(f"{relative_path}: --source-pattern finds no name in it")
    return key_for(name)
