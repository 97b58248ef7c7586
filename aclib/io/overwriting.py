"""What an output may replace: only what aclib wrote, and never an input of the running command.

Archives and models say inside that they are aclib's. Beside any other output lies a hidden *receipt* with its
fingerprint, so a file that somebody has edited since is safe too.
"""

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aclib.core.errors import AclibError

HASHED_BYTES = 1 << 26  # a larger file is known by its size and time

# Device and inode, which links and other spellings share, and the time, since a freed inode is used again.
Identity = tuple[int, int, int]


@dataclass
class _CommandFiles:
    inputs: set[Identity] = field(default_factory=set)
    outputs: dict[Identity, str] = field(default_factory=dict)


_command: _CommandFiles | None = None  # shared by the command's threads


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within this block, which is one command, no file may be both read and replaced."""
    global _command
    outer, _command = _command, _CommandFiles()
    try:
        yield
    finally:
        _command = outer


def note_input(file: str | Path | int) -> None:
    """Readers call this with a path or a descriptor, as soon as they know that they will read it."""
    if _command and (identity := _identity(file)):
        inherit_inputs([identity])


def inputs_so_far() -> list[Identity]:
    """Return the files that this command has read, for the next stage of its pipe."""
    return sorted(_command.inputs) if _command else []


def inherit_inputs(identities: Iterable[Identity]) -> None:
    """Count these files, which the earlier stages of a pipe read, as this command's inputs."""
    if not _command:
        return
    for identity in identities:
        if identity in _command.outputs:
            raise _both(_command.outputs[identity])
        _command.inputs.add(identity)


def note_output(path: str | Path) -> None:
    """Writers call this before they start. Whichever of reader and writer comes second is refused."""
    if _command and (identity := _identity(path)):
        if identity in _command.inputs:
            raise _both(path)
        _command.outputs[identity] = str(path)


def receipt_path(path: str | Path) -> Path:
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name[:200]}.aclib")


def is_replaceable(path: str | Path) -> bool:
    """Tell whether nothing would be lost: the file or folder is missing, empty, or as its receipt says."""
    target = Path(path)
    if not target.exists() or not (any(target.iterdir()) if target.is_dir() else target.stat().st_size):
        return True
    receipt = receipt_path(path)
    return receipt.is_file() and content_fingerprint(target).encode() in receipt.read_bytes().split()


def check_replaceable(path: str | Path) -> None:
    note_output(path)
    if not is_replaceable(path):
        cause = "it has changed since aclib wrote it" if receipt_path(path).exists() else "aclib has no record of it"
        raise AclibError(f"{path}: will not replace it, as {cause}; move it away or name another output")


def content_fingerprint(path: Path) -> str:
    """Return a hash of a file's content, or of the names and contents in a folder."""
    if path.is_dir():
        entries = sorted(path.iterdir())
        contents = [os.readlink(entry) if entry.is_symlink() else content_fingerprint(entry) for entry in entries]
        return hash_of([(entry.name, content) for entry, content in zip(entries, contents, strict=True)])
    status = path.stat()
    if status.st_size > HASHED_BYTES or not stat.S_ISREG(status.st_mode):
        return hash_of((status.st_size, status.st_mtime_ns))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _identity(file: str | Path | int) -> Identity | None:
    """Pipes, devices and missing files have none, as nothing in them can be lost."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        return None
    return status.st_dev, status.st_ino, status.st_mtime_ns


def _both(path: str | Path) -> AclibError:
    return AclibError(f"{path}: will not replace it, as it is also an input; name another output")
