"""Knowing whether a recipe's output is current: a stamp beside it records what it was made from."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aclib import __version__
from aclib.core.errors import AclibError
from aclib.core.typed import from_json, to_json
from aclib.io.atomic import atomic_path
from aclib.io.media import size_and_time
from aclib.io.overwriting import content_fingerprint, hash_of

EXPERIMENT_MARK = ".aclib-exp"  # lies in the folder that a recipe writes to
STAMP_SUFFIX = ".stamp"


@dataclass(frozen=True)
class Origin:
    """All that an output depends on. Paths are relative to it, so it does not matter how a run spells them."""

    version: str
    command: list[str]
    inputs: dict[str, str | None]  # their fingerprints
    quick: bool = False

    @classmethod
    def of(cls, output: Path, command: Sequence[str], inputs: Sequence[Path], quick: bool) -> "Origin":
        names = {str(path): os.path.relpath(path.resolve(), output.parent.resolve()) for path in (*inputs, output)}
        # Option files move with the installation, so they count by content alone.
        fingerprints = {names[str(path)]: fingerprint(path) for path in inputs if path.suffix != ".conf"}
        names |= {str(path): str(fingerprint(path)) for path in inputs if path.suffix == ".conf"}
        return cls(__version__, [names.get(word, word) for word in command], fingerprints, quick)


@dataclass(frozen=True)
class Stamp:
    made_from: Origin
    output: str | None  # its fingerprint
    seconds: float = 0.0
    substance: str | None = None
    # For the record; a change in these alone makes nothing out of date.
    options: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    @property
    def is_of_this_version(self) -> bool:
        return self.made_from.version == __version__ and self.substance is not None

    def inputs_of(self, output: Path) -> dict[Path, str | None]:
        return {(output.parent / name).resolve(): found for name, found in self.made_from.inputs.items()}


def stamp_path(output: Path) -> Path:
    return output.with_name(f".{output.name}{STAMP_SUFFIX}")


def last_stamp(output: Path) -> Stamp | None:
    """Return the stamp of the last step that wrote the output, whatever has become of it since."""
    try:
        return from_json(Stamp, json.loads(stamp_path(output).read_bytes()))
    except (FileNotFoundError, ValueError, RecursionError, AclibError):
        return None


def read_stamp(output: Path) -> Stamp | None:
    """Return the stamp, if the output is still what was stamped."""
    stamp = last_stamp(output)
    return stamp if stamp and stamp.output == fingerprint(output) else None


def write_stamp(output: Path, stamp: Stamp) -> None:
    with atomic_path(stamp_path(output)) as scratch:
        scratch.write_text(json.dumps(to_json(stamp), indent=1))


def stamped_output(path: Path) -> Path | None:
    """Return the output of a step that this is or lies in, as `split/train/utt2label` does in `split`."""
    return next((made for made in (path, *path.parents[:2]) if made.name and stamp_path(made).exists()), None)


def fingerprint(path: Path) -> str | None:
    """Of a file's content; for a folder, of the names, sizes and times of the files in it."""
    if path.is_dir():
        return hash_of([(os.path.relpath(file, path), size_and_time(file)) for file in _files_in(path)])
    return content_fingerprint(path) if path.is_file() else None


def substance(path: Path) -> str | None:
    """A fingerprint that only a real change alters: of data directories, it ignores times and where the audio lies."""
    if not path.is_dir():
        return fingerprint(path)
    folders = [listing.parent for listing in (*path.glob("wav.scp"), *path.glob("*/wav.scp"))]
    files = sorted(file for folder in folders for file in folder.glob("[!.]*") if file.name != "wav.scp")
    return hash_of([(str(file.relative_to(path)), content_fingerprint(file)) for file in files if file.is_file()])


class History:
    """Follows stamps back from an output, looking at each file once."""

    def __init__(self) -> None:
        self._fingerprints: dict[Path, str | None] = {}
        self._current: dict[Path, bool] = {}

    def is_current(self, output: Path) -> bool:
        """False if something that it was made from, however indirectly, has been made anew since."""
        output = output.resolve()
        if output not in self._current:
            stamp = last_stamp(output)
            self._current[output] = (
                stamp is not None
                and stamp.output == self._fingerprint(output)
                and all(self._is_unchanged(path, found) for path, found in stamp.inputs_of(output).items())
            )
        return self._current[output]

    def _is_unchanged(self, path: Path, found: str | None) -> bool:
        made = stamped_output(path)
        if made is None or not path.exists():
            return True  # the user's own input, or an intermediate file that was cleared away
        return self._fingerprint(path) == found and self.is_current(made)

    def _fingerprint(self, path: Path) -> str | None:
        if path not in self._fingerprints:
            self._fingerprints[path] = fingerprint(path)
        return self._fingerprints[path]


def _files_in(folder: Path) -> list[str]:
    """Also the audio that a wav.scp lists, wherever it lies. Experiments inside the folder do not count."""
    files, visited = [], set()
    for parent, children, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited or (parent != str(folder) and EXPERIMENT_MARK in names):
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if not child.startswith("."))
        files += [os.path.join(parent, name) for name in sorted(names) if not name.startswith(".")]
    if (listing := folder / "wav.scp").is_file():
        lines = listing.read_text("utf-8", "replace").splitlines()
        files += [fields[1].strip() for line in lines if len(fields := line.split(maxsplit=1)) == 2]
    return files
