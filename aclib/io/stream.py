"""The native stream: an archive's header and matrices, then an end mark."""

import json
import math
import struct
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.io.binary import PIECE_BYTES, TruncatedError, read_exactly, read_fields, read_values, write_values
from aclib.io.migration import migrated
from aclib.io.overwriting import inherit_inputs, inputs_so_far
from aclib.io.records import FORMAT_VERSION, Header, StepRecord, Utterance, check_version, parse_json
from aclib.io.rows import MOST_VALUES_HELD, LongRows, Rows, blocks_of

MAGIC = b"\x89ACLIB\r\n"
PREAMBLE = "<IQ"  # format version, bytes of JSON
UTTERANCE_MARK, END_MARK = b"U", b"E"
UTTERANCE_FIELDS = "<HHdQII"  # bytes of key, bytes of source, start time, rows, left and right margin
PRODUCER_DIED = "the stream ends before its end mark, so the stage that wrote it failed or was killed"


def write_stream(file: IO[bytes], header: Header, utterances: Iterable[Utterance]) -> None:
    steps = [
        step.description() | {"arrays": {name: values.shape for name, values in step.arrays.items()}}
        for step in header.steps
    ]
    fields = {"width": header.width, "frame_shift": header.frame_shift, "columns": header.columns, "steps": steps}
    if not file.seekable():
        fields["inputs"] = inputs_so_far()  # so that no later stage of the pipe replaces them
    text = json.dumps(fields).encode()
    file.write(MAGIC + struct.pack(PREAMBLE, FORMAT_VERSION, len(text)) + text)
    for step in header.steps:
        for values in step.arrays.values():
            write_values(file, values)
    file.flush()
    write_utterances(file, utterances)


def write_utterances(file: IO[bytes], utterances: Iterable[Utterance]) -> None:
    for utterance in utterances:
        _write_utterance(file, utterance)
    file.write(END_MARK)


def _write_utterance(file: IO[bytes], utterance: Utterance) -> None:
    key, source = utterance.key.encode(), utterance.source.encode()
    limits.check(f"the length of the source of {utterance.key}", len(source), limits.KEY_BYTES)
    fields = (len(key), len(source), utterance.start, len(utterance.padded), *utterance.margins)
    file.write(UTTERANCE_MARK + struct.pack(UTTERANCE_FIELDS, *fields) + key + source)
    for block in blocks_of(utterance.padded):
        write_values(file, block)


def read_header(file: IO[bytes]) -> Header:
    magic = file.read(len(MAGIC))
    if not magic:
        raise AclibError("empty: the stage before this one wrote nothing")
    if magic != MAGIC:
        raise AclibError("not an aclib stream; write ark:- for a Kaldi table, and give an HDF5 archive by its name")
    try:
        version, size = read_fields(file, PREAMBLE)
        check_version(version)
        limits.check("the size of the header", size, limits.HEADER_BYTES)
        fields = parse_json(bytes(read_exactly(file, size)))
        inherit_inputs((int(device), int(inode), int(time)) for device, inode, time in fields.get("inputs", ()))
        steps = migrated([_read_step(file, step) for step in fields["steps"]], version)
        return Header(int(fields["width"]), float(fields["frame_shift"]), tuple(map(str, fields["columns"])), steps)
    except TruncatedError:
        raise AclibError(PRODUCER_DIED) from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise AclibError("damaged: the header is incomplete") from None


def read_utterances(file: IO[bytes], width: int) -> Iterator[Utterance]:
    while utterance := _read_utterance(file, width):
        yield utterance
    if file.read(1):
        raise AclibError("data follows the end mark; streams cannot be joined with cat")


def _read_utterance(file: IO[bytes], width: int) -> Utterance | None:
    """The next utterance, or None at the end mark."""
    try:
        mark = read_exactly(file, 1)
        if mark == END_MARK:
            return None
        key_size, source_size, start, rows, left, right = read_fields(file, UTTERANCE_FIELDS)
        if mark != UTTERANCE_MARK or left + right >= rows or not math.isfinite(start):
            raise AclibError("damaged: an utterance does not start where it should")
        limits.check("the number of values in one utterance", rows * width, limits.UTTERANCE_VALUES)
        key, source = read_exactly(file, key_size).decode(), read_exactly(file, source_size).decode()
        return Utterance(key, _read_rows(file, rows, width), source, start, (left, right))
    except TruncatedError:
        raise AclibError(PRODUCER_DIED) from None
    except UnicodeDecodeError:
        raise AclibError("damaged: a key is not UTF-8") from None


def _read_rows(file: IO[bytes], count: int, width: int) -> Rows:
    """A long utterance waits in a temporary file, which goes when the utterance does."""
    if count * width <= MOST_VALUES_HELD:
        return read_values(file, "<f4", count, width)
    spool, size = tempfile.TemporaryFile(), 4 * count * width  # noqa: SIM115

    def read(first: int, last: int) -> Matrix:
        spool.seek(4 * first * width)
        return read_values(spool, "<f4", last - first, width)

    long = LongRows(count, width, read)
    weakref.finalize(long, spool.close)
    for done in range(0, size, PIECE_BYTES):
        spool.write(read_exactly(file, min(PIECE_BYTES, size - done)))
    return long


def _read_step(file: IO[bytes], description: Any) -> StepRecord:
    arrays = {}
    for name, shape in description["arrays"].items():
        limits.check(f"the size of the array {name}", math.prod(map(int, shape)), limits.STEP_VALUES)
        arrays[name] = read_values(file, "<f4", *shape)
    return StepRecord.from_description(description, arrays)
