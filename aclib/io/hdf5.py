"""What archives, models and checkpoints share: the HDF5 envelope and saved steps."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py
import numpy as np

from aclib import __version__
from aclib.core import limits
from aclib.core.errors import AclibError, concerning
from aclib.io.atomic import atomic_path, check_writable
from aclib.io.media import is_media_name
from aclib.io.migration import migrated
from aclib.io.overwriting import note_input, note_output
from aclib.io.records import FORMAT_VERSION, StepRecord, check_version, parse_json

ARCHIVE, MODEL, CHECKPOINT = "aclib archive", "aclib model", "aclib checkpoint"


def kind_of(path: str | Path) -> str | None:
    """Which of our HDF5 formats a file has, if any."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _kind(file)
    except OSError:
        return None


def open_file(path: str | Path, kind: str) -> h5py.File:
    Path(path).open("rb").close()  # a missing or forbidden file gets the system's plain words
    if kind != CHECKPOINT:  # which is there to be read and then replaced
        note_input(path)
    with reading(path):
        if not h5py.is_hdf5(path):
            raise AclibError(f"not an {kind}: not an HDF5 file")
        # Files never change once named, so readers need no lock; network file systems often lack one.
        file = h5py.File(path, "r", locking=False)
        try:
            found = _kind(file)
            if found != kind:
                raise AclibError(f"this is an {found}, not an {kind}" if found else f"not an {kind}")
            check_version(file.attrs.get("version"))
        except BaseException:
            file.close()
            raise
        return file


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn h5py's complaints about a broken file into one error."""
    with concerning(path):
        try:
            yield
        except (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError) as error:
            raise AclibError(f"damaged or truncated: {error}") from None


def check_output(path: str | Path, kind: str) -> None:
    """Refuse to replace anything but an earlier output of this kind, and a name that suggests swapped arguments."""
    if is_media_name(path):
        raise AclibError(f"{path}: an {kind} cannot have the name of an audio or video file; inputs come first")
    if Path(path).is_file() and Path(path).stat().st_size:
        found = kind_of(path)
        is_damaged_checkpoint = kind == CHECKPOINT and found is None and h5py.is_hdf5(path)
        if found != kind and not is_damaged_checkpoint:
            what = f"an {found}" if found else "a file of another kind"
            raise AclibError(f"{path}: will not replace {what} with an {kind}; inputs come first")
        note_output(path)
    check_writable(path)


@contextmanager
def create_file(path: str | Path, kind: str) -> Iterator[h5py.File]:
    check_output(path, kind)
    with atomic_path(path) as scratch:
        file = _create_unbuffered(scratch)
        try:
            file.attrs.update(format=kind, version=FORMAT_VERSION, written_by=f"aclib {__version__}")
            yield file
        except BaseException:
            with suppress(OSError, RuntimeError):
                file.close()
            raise
        try:
            file.close()
        except RuntimeError as error:
            raise OSError(str(error)) from None


def _create_unbuffered(path: Path) -> h5py.File:
    """Buffered values are written when a dataset is collected, where a full disk goes unreported and crashes HDF5."""
    access, creation = h5py.h5p.create(h5py.h5p.FILE_ACCESS), h5py.h5p.create(h5py.h5p.FILE_CREATE)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 1.0)
    access.set_file_locking(False, True)
    access.set_fclose_degree(h5py.h5f.CLOSE_STRONG)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_V110)
    creation.set_obj_track_times(False)  # the same content then gives the same bytes
    return h5py.File(h5py.h5f.create(os.fsencode(path), fcpl=creation, fapl=access))


def write_strings(group: h5py.Group, name: str, strings: Sequence[str]) -> None:
    # Fixed-length strings load as one block; variable-length ones take a heap look-up each.
    encoded = np.array([string.encode() for string in strings], dtype=bytes)
    group[name] = encoded.astype(h5py.string_dtype("utf-8", max(encoded.itemsize, 1)))


def read_strings(group: h5py.Group, name: str) -> list[str]:
    return [string.decode() for string in read_array(group, name).tolist()]


def read_array(group: h5py.Group, name: str) -> np.ndarray:
    found = dataset(group, name)
    limits.check(f"the size of {found.name}", found.size, limits.STEP_VALUES)
    return np.asarray(found[()])


def dataset(group: h5py.Group, name: str) -> h5py.Dataset:
    found = group[name]
    if not isinstance(found, h5py.Dataset) or found.id.fileno != group.id.fileno or found.external or found.is_virtual:
        raise AclibError(f"{name} is not stored in this file")
    if found.size and found.id.get_storage_size() == 0:
        raise AclibError(f"damaged: {name} was never written")
    return found


def write_steps(file: h5py.File, steps: Sequence[StepRecord]) -> None:
    group = file.create_group("steps")
    for position, step in enumerate(steps):
        saved = group.create_group(str(position))
        write_strings(saved, "description", [json.dumps(step.description())])
        arrays = saved.create_group("arrays")
        for name, values in step.arrays.items():
            arrays.create_dataset(name, data=values, dtype=np.float32, fletcher32=True)


def read_steps(file: h5py.File, with_arrays: bool = True) -> tuple[StepRecord, ...]:
    group = file["steps"]
    limits.check("the number of steps", len(group), limits.STEPS)
    steps = [_read_step(group[str(position)], with_arrays) for position in range(len(group))]
    return migrated(steps, int(file.attrs["version"]))


def _read_step(saved: h5py.Group, with_arrays: bool) -> StepRecord:
    limits.check("the size of a step's description", saved["description"].nbytes, limits.HEADER_BYTES)
    group = saved["arrays"]
    arrays = {name: read_array(group, name).astype(np.float32, copy=False) for name in (group if with_arrays else ())}
    return StepRecord.from_description(parse_json(read_strings(saved, "description")[0]), arrays)


def _kind(file: h5py.File) -> str | None:
    found = file.attrs.get("format")
    return found if isinstance(found, str) and found in (ARCHIVE, MODEL, CHECKPOINT) else None
