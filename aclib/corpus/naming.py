"""Finding a corpus's media files, and giving them keys."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.io.media import is_media_name, key_for, visible_files
from aclib.io.text import clean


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
    for file, key in short.items():
        if uses[key] > 1:
            base = key = key + file.suffix
            number = 1
            while key in taken:
                number += 1
                key = f"{base}-{number}"
            taken.add(key)
        keys[file] = key
    return keys


class MediaIndex:
    """Finds the file that a table or an annotation means, however it spells the name."""

    def __init__(self, root: Path) -> None:
        self.root, self.files = root, media_files(root, mention_others=False)
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for file in self.files:
            self._by_name[_folded(file.stem)].append(file)

    def find(self, name: str, near: Path = Path()) -> Path:
        """By relative path, first from the folder `near`; else in any letter case, with any ending, or by its tail."""
        path = PurePosixPath(clean(name).replace("\\", "/"))
        if not path.name:
            raise AclibError(f"{name!r} is not a file name")
        bare = path.with_suffix("") if is_media_name(path.name) else path
        wanted = tuple(map(_folded, bare.parts))
        ranked = defaultdict(list)
        for file in self._by_name.get(wanted[-1], []):
            relative = file.relative_to(self.root)
            parts = tuple(map(_folded, relative.with_suffix("").parts))
            shared = min(len(parts), len(wanted))
            if parts[-shared:] == wanted[-shared:]:
                is_near, same_ending = (
                    parts == (*map(_folded, near.parts), *wanted),
                    _folded(file.suffix) == _folded(path.suffix),
                )
                spelled_alike = clean(relative.as_posix()).endswith(f"{bare}{file.suffix}")
                ranked[is_near, parts == wanted, shared, same_ending, spelled_alike].append(file)
        if not ranked:
            raise AclibError(f"no audio or video file {name} in {self.root}")
        if len(best := ranked[max(ranked)]) > 1:
            raise AclibError(f"{name} could be {' or '.join(map(str, best[:3]))}; give its folder and ending")
        return best[0]


def _folded(name: str) -> str:
    return clean(name).casefold()
