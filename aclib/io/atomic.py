"""Outputs that appear whole or not at all."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from aclib.core.errors import AclibError
from aclib.io.overwriting import check_replaceable, content_fingerprint, receipt_path

SUFFIX = ".partial"


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a temporary name, and rename that file to `path` if the block succeeds.

    This replaces whatever is there. An output that the user names goes through `binary_output` or `hdf5.create_file`.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise AclibError(f"{path}: cannot write here: it is not a regular file")
    with _scratch_beside(target) as scratch:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(target)


@contextmanager
def atomic_files(folder: str | Path) -> Iterator[Path]:
    """Yield a temporary folder whose files enter `folder` if the block succeeds."""
    target = Path(os.path.realpath(folder))
    if target.exists() and not target.is_dir():
        raise AclibError(f"{folder}: cannot write here: it is not a folder")
    with _scratch_beside(target) as scratch:
        scratch.mkdir()
        yield scratch
        if not target.exists():
            scratch.rename(target)
            return
        for file in scratch.iterdir():
            file.replace(target / file.name)


@contextmanager
def atomic_folder(folder: str | Path) -> Iterator[Path]:
    """Yield a temporary folder that takes the place of `folder` if the block succeeds."""
    target = Path(os.path.realpath(folder))
    with _scratch_beside(target) as scratch:
        (scratch / "new").mkdir(parents=True)
        yield scratch / "new"
        if target.exists():
            target.rename(scratch / "old")
        (scratch / "new").rename(target)


@contextmanager
def with_receipt(path: str | Path, scratch: Path) -> Iterator[None]:
    """Refuse to replace what aclib did not write, and record that it wrote the `scratch` that will become `path`."""
    check_replaceable(path)
    yield
    check_replaceable(path)  # the block may have taken hours
    # The receipt comes first and names the old content too, so a kill between the two renames does no harm.
    contents = [content_fingerprint(each) for each in (scratch, Path(path)) if each.exists()]
    with atomic_path(receipt_path(path)) as receipt:
        receipt.write_text("\n".join(contents) + "\n")


@contextmanager
def binary_output(path: str | Path) -> Iterator[BinaryIO]:
    """Standard output for `-`, a pipe or device as it is, and any other file atomically."""
    if path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        with open(path, "wb") as device:
            yield device
    else:
        with atomic_path(path) as scratch, with_receipt(path, scratch), scratch.open("wb") as file:
            yield file


def write_text(path: str | Path, text: str) -> None:
    with binary_output(path) as file:
        file.write(text.encode())


def check_writable(path: str | Path) -> None:
    """Fail before long work, not after it."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise AclibError(f"{path}: cannot write here: it is a folder")
    with _scratch_beside(target) as scratch:
        scratch.touch()


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    prefix = f".{target.name[:100]}.{os.uname().nodename}."
    scratch = target.with_name(f"{prefix}{os.getpid()}{SUFFIX}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_leftovers(target.parent, prefix)
        yield scratch
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.filename and SUFFIX not in str(error.filename) and Path(error.filename) not in target.parents:
            raise
        cause = os.strerror(error.errno) if error.errno else error
        raise AclibError(f"{target}: cannot write: {cause}") from None
    finally:
        _remove(scratch)


def _remove_leftovers(folder: Path, prefix: str) -> None:
    """Delete what killed processes on this host left of the same output."""
    for leftover in folder.glob(f"{glob.escape(prefix)}*{SUFFIX}"):
        owner = leftover.name[len(prefix) : -len(SUFFIX)]
        if owner.isdecimal() and not _is_running(int(owner)):
            _remove(leftover)


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _remove(path: Path) -> None:
    if os.path.isdir(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.exists(path):
        path.unlink(missing_ok=True)
