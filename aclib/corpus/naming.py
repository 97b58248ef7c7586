"""Finding a corpus's media files, and giving them keys."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.io.media import is_media_name, key_for, visible_files
from aclib.io.text import clean

Folded = tuple[str, ...]  # the parts of a path, in lower case and without the ending


def absolute(path: Path) -> str:
    return str(path.absolute()) if ".." not in path.parts else os.path.join(path.parent.resolve(), path.name)


def media_files(root: Path, mention_others: bool = True) -> list[Path]:
    files = visible_files(root)
    others = [str(file.relative_to(root)) for file in files if not is_media_name(file)]
    if len(others) == len(files):
        raise AclibError(f"{root}: no audio or video files")
    if others and mention_others:
        log.warning("%s: leaving out %d files not named as audio or video: %s", root, len(others), name_some(others))
    return [file for file in files if is_media_name(file)]


def unique_keys(files: Sequence[Path], root: Path) -> dict[Path, str]:
    """The path below `root` without its ending; files that would collide keep the ending, then get a number."""
    paths = {file: file.relative_to(root) if file.is_relative_to(root) else file for file in files}
    short = {
        file: key_for("-".join(path.with_suffix("").parts).lstrip("/-") or path.name) for file, path in paths.items()
    }
    uses, keys = Counter(short.values()), {}
    taken = {key for key, count in uses.items() if count == 1}
    numbers = Counter[str]()
    for file, key in short.items():
        if uses[key] > 1:
            base = key = key + file.suffix
            while key in taken:
                numbers[base] += 1
                key = f"{base}-{numbers[base] + 1}"
            taken.add(key)
        keys[file] = key
    return keys


def segment_key(recording: str, span: tuple[float, float]) -> str:
    """The recording's name with the start and end in milliseconds, so that keys sort by time."""
    return f"{recording}-{round(1000 * span[0]):09d}-{round(1000 * span[1]):09d}"


class NameIndex:
    """Finds the path that a name means, however it is spelled. The time does not grow with the number of paths."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_path: dict[Folded, list[str]] = defaultdict(list)
        self._by_tail: dict[Folded, list[str]] = defaultdict(list)
        for path in paths:
            parts = _folded_parts(path)
            self._by_path[parts].append(path)
            for first in range(1, len(parts)):
                self._by_tail[parts[first:]].append(path)

    def matches(self, name: str, near: str = "") -> list[str]:
        """The paths that fit equally well.

        Best is the path from the folder `near`, then the path itself, then one that ends in the name, and then the
        longest in which the name ends. Letter case and the file's ending only decide ties.
        """
        wanted = _folded_parts(name)
        choices = [
            self._by_path.get(_folded_parts(f"{near}/{name}")) if near else None,
            self._by_path.get(wanted),
            self._by_tail.get(wanted),
            *(self._by_path.get(wanted[first:]) for first in range(1, len(wanted))),
        ]
        spelled = _as_path(name)

        def likeness(path: str) -> tuple[bool, bool]:
            other = _as_path(path)
            return other.suffix.casefold() == spelled.suffix.casefold(), str(_bare(other)).endswith(str(_bare(spelled)))

        likeness_of = {path: likeness(path) for path in next(filter(None, choices), [])}
        best = max(likeness_of.values(), default=None)
        return [path for path, own in likeness_of.items() if own == best]


class MediaIndex:
    """Finds the file below a folder that a table or an annotation means."""

    def __init__(self, root: Path) -> None:
        self.root, self.files = root, media_files(root, mention_others=False)
        self._names = NameIndex(file.relative_to(root).as_posix() for file in self.files)
        self._own_folder = _folded(root.resolve().name)
        self._found: dict[tuple[str, str], Path] = {}
        self.forget_folders()

    def forget_folders(self) -> None:
        """Start on another set of names, whose author may have kept the files elsewhere."""
        self._found.clear()
        self._folder_of: dict[Path, tuple[str, str]] = {}  # the folder above `root` that a name gave, and that name
        self._name_by_folder: dict[str, str] = {}

    def has(self, name: str, near: str = "") -> bool:
        return (name, near) in self._found or bool(self._names.matches(name, near))

    def find(self, name: str, near: str = "") -> Path:
        if (name, near) not in self._found:
            matches = [self.root / match for match in self._names.matches(name, near)]
            if not matches:
                raise AclibError(f"no audio or video file {name} in {self.root}")
            if len(matches) > 1:
                raise AclibError(f"{name} could be {' or '.join(map(str, matches[:3]))}; give its folder and ending")
            self._check_folder(name, matches[0])
            self._found[name, near] = matches[0]
        return self._found[name, near]

    def _check_folder(self, name: str, file: Path) -> None:
        """A name may start with folders that are not here. But `north/1.wav` and `south/1.wav` are not one file."""
        above = _folded_parts(name)[: -len(file.relative_to(self.root).parts)]
        if not above:
            return
        folder = above[-1]
        self._name_by_folder.setdefault(folder, name)
        first_folder, first_name = self._folder_of.setdefault(file, (folder, name))
        if self._own_folder in self._name_by_folder and len(self._name_by_folder) > 1:
            stranger = next(other for key, other in self._name_by_folder.items() if key != self._own_folder)
            raise AclibError(f"no audio or video file {stranger} in {self.root}; give the folder that holds all files")
        if first_folder != folder:
            raise AclibError(f"both {first_name} and {name} would be {file}; give the folder that holds all files")


def _as_path(name: str) -> PurePosixPath:
    return PurePosixPath(clean(name).replace("\\", "/"))


def _bare(path: PurePosixPath) -> PurePosixPath:
    return path.with_suffix("") if is_media_name(path.name) else path


def _folded_parts(name: str) -> Folded:
    return tuple(_folded(part) for part in _bare(_as_path(name)).parts if part not in ("/", ".."))


def _folded(name: str) -> str:
    """Spaces count as underscores, which is what RTTM files and uploads make of them."""
    return clean(name).casefold().replace(" ", "_")
