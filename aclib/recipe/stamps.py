"""Knowing whether a recipe's output is current: a stamp beside it records what it was made from."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aclib import __version__
from aclib.io.atomic import atomic_path
from aclib.io.media import size_and_time

HASHED_BYTES = 1 << 26  # a larger file is known by its size and time


def stamp_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.stamp")


def fingerprint(path: Path) -> str | None:
    """Of a file's content; for a folder, of the names, sizes and times of the files in it."""
    if path.is_dir():
        return _hash([(os.path.relpath(file, path), size_and_time(file)) for file in _files_in(path)])
    if not path.is_file():
        return None
    if path.stat().st_size > HASHED_BYTES:
        return _hash(size_and_time(path))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe(output: Path, command: Sequence[str], inputs: Sequence[Path]) -> dict[str, Any]:
    """What the output depends on. Paths are relative to it, so it does not matter how a run spells them."""
    names = {str(path): os.path.relpath(path.resolve(), output.parent.resolve()) for path in (*inputs, output)}
    # Option files move with the installation, so they count by content alone.
    fingerprints = {names[str(path)]: fingerprint(path) for path in inputs if path.suffix != ".conf"}
    names |= {str(path): str(fingerprint(path)) for path in inputs if path.suffix == ".conf"}
    return {"version": __version__, "command": [names.get(word, word) for word in command], "inputs": fingerprints}


def read_stamp(output: Path) -> dict[str, Any] | None:
    """The stamp, if the output is still what was stamped."""
    try:
        stamp: dict[str, Any] = json.loads(stamp_path(output).read_text())
    except (FileNotFoundError, ValueError):
        return None
    return stamp if stamp["output"] == fingerprint(output) else None


def write_stamp(output: Path, description: dict[str, Any], seconds: float) -> None:
    stamp = {"made_from": description, "output": fingerprint(output), "seconds": seconds}
    with atomic_path(stamp_path(output)) as scratch:
        scratch.write_text(json.dumps(stamp, indent=1))


class History:
    """Follows stamps back from an output, looking at each file once."""

    def __init__(self) -> None:
        self._fingerprints: dict[Path, str | None] = {}
        self._current: dict[Path, bool] = {}

    def is_current(self, output: Path) -> bool:
        """False if something that it was made from, however indirectly, has been made anew since."""
        output = output.resolve()
        if output not in self._current:
            stamp = read_stamp(output)
            inputs = stamp["made_from"]["inputs"].items() if stamp else ()
            self._current[output] = stamp is not None and all(
                self._unchanged((output.parent / name).resolve(), found) for name, found in inputs
            )
        return self._current[output]

    def _unchanged(self, path: Path, found: str | None) -> bool:
        maker = next((made for made in (path, *path.parents[:2]) if made.name and stamp_path(made).exists()), None)
        if maker is None or not path.exists():
            return True  # the user's own input, or an intermediate file that was cleared away
        if path not in self._fingerprints:
            self._fingerprints[path] = fingerprint(path)
        return self._fingerprints[path] == found and self.is_current(maker)


def _files_in(folder: Path) -> list[str]:
    """Also the audio that a wav.scp lists, wherever it lies. Experiments inside the folder do not count."""
    files, visited = [], set()
    for parent, children, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited or (parent != str(folder) and ".aclib-exp" in names):
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if not child.startswith("."))
        files += [os.path.join(parent, name) for name in sorted(names) if not name.startswith(".")]
    if (listing := folder / "wav.scp").is_file():
        lines = listing.read_text("utf-8", "replace").splitlines()
        files += [fields[1].strip() for line in lines if len(fields := line.split(maxsplit=1)) == 2]
    return files


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
