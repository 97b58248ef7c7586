"""The IN and OUT of every stage: an HDF5 path, `-`, a Kaldi specifier, `htk:DIR` or `tsv:FILE`."""

import itertools
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from aclib.core.errors import AclibError, concerning
from aclib.io import htk, kaldi, stream
from aclib.io.atomic import binary_output
from aclib.io.commands import open_writer
from aclib.io.records import DEFAULT_FRAME_SHIFT, Header, Table, Utterance, checked
from aclib.io.tsv import write_tsv

if TYPE_CHECKING:
    from aclib.io.archive import Archive

FORMS = ("ark", "scp", "htk", "tsv")
# Kaldi's hints on order and flushing change nothing for us; `p` never excuses bad data.
MODIFIERS = ("t", "b", "s", "ns", "cs", "ncs", "o", "no", "p", "np", "f", "nf", "bg")
STANDARD_INPUT = "standard input"


def parse_specifier(specifier: str) -> tuple[list[str], bool, str]:
    """The forms named (none for a plain path or `-`), whether text is wanted, and the rest."""
    match = re.fullmatch(r"([a-z]+(?:, ?[a-z]+)*):(.*)", specifier, re.DOTALL)
    words = re.split(", ?", match[1]) if match else []
    forms = [word for word in words if word in FORMS]
    if not (match and forms):
        return [], False, specifier
    if unknown := [word for word in words if word not in FORMS + MODIFIERS]:
        raise AclibError(f"{specifier}: unknown modifier {unknown[0]!r}")
    if not match[2].strip():
        raise AclibError(f"{specifier}: nothing follows the colon")
    return forms, "t" in words, match[2]


def is_archive_path(specifier: str) -> bool:
    return specifier != "-" and not parse_specifier(specifier)[0] and not _is_pipe(specifier)


def read_table(specifier: str, allow_commands: bool = False) -> Table:
    if is_archive_path(specifier):
        from aclib.io.archive import Archive

        return Archive(specifier).table()
    name = STANDARD_INPUT if specifier == "-" else specifier
    forms, _, target = parse_specifier(specifier)
    with concerning(name):
        header, utterances = _open_outside(forms, target, allow_commands) if forms else _open_stream(target)
    return Table(name, header, _naming_errors(name, checked(utterances, header.width)))


def write_table(specifier: str, header: Header, utterances: Iterable[Utterance]) -> None:
    forms, as_text, target = parse_specifier(specifier)
    utterances = checked(utterances, header.width)
    if is_archive_path(specifier):
        from aclib.io.archive import write_archive

        write_archive(specifier, header, utterances)
        return
    # A pipe cannot be taken back, so nothing goes into one until there is a first result.
    utterances = itertools.chain(list(itertools.islice(utterances, 1)), utterances)
    if not forms:
        if specifier == "-" and sys.stdout.isatty():
            raise AclibError("will not write a binary stream to a terminal; pipe it on, or write tsv:-")
        with binary_output(specifier) as file:
            stream.write_stream(file, header, utterances)
    elif forms == ["ark"]:
        kaldi.write_ark(target, utterances, as_text)
    elif forms == ["ark", "scp"] and all(target.partition(",")):
        ark, _, scp = target.partition(",")
        kaldi.write_ark(ark, utterances, as_text, scp)
    elif forms == ["htk"]:
        htk.write_folder(target, header, utterances)
    elif forms == ["tsv"]:
        with open_writer(target) as text_file:
            write_tsv(text_file, header, utterances)
    else:
        raise AclibError(f"{specifier}: write to ark:FILE, ark,scp:FILE,FILE, htk:DIR or tsv:FILE")


@contextmanager
def random_access(specifier: str, allow_commands: bool = False) -> Iterator["Archive"]:
    """The table as an archive, which trainers need; any other form is first copied to a temporary one."""
    from aclib.io.archive import Archive, write_archive

    if is_archive_path(specifier):
        archive = Archive(specifier)
    else:
        table = read_table(specifier, allow_commands)
        # The open file outlives its name, so even a killed run leaves no copy behind.
        with tempfile.TemporaryDirectory(prefix="aclib-") as folder:
            write_archive(Path(folder, "table.h5"), table.header, table.utterances)
            archive = Archive(Path(folder, "table.h5"))
        archive.path = table.name
    try:
        yield archive
    finally:
        archive.close()


def _is_pipe(path: str) -> bool:
    return Path(path).is_fifo() or Path(path).is_char_device()


def _open_stream(target: str) -> tuple[Header, Iterable[Utterance]]:
    if target == "-" and sys.stdin.isatty():
        raise AclibError("it is a terminal; pipe a stage into this one, or name an archive")
    file = sys.stdin.buffer if target == "-" else Path(target).open("rb")  # noqa: SIM115
    header = stream.read_header(file)
    return header, stream.read_utterances(file, header.width)


def _open_outside(forms: list[str], target: str, allow_commands: bool) -> tuple[Header, Iterable[Utterance]]:
    frame_shift = DEFAULT_FRAME_SHIFT
    if forms == ["ark"]:
        utterances = kaldi.read_ark(target)
    elif forms == ["scp"]:
        utterances = kaldi.read_scp(target, allow_commands)
    elif forms == ["htk"]:
        frame_shift, utterances = htk.read_folder(target)
    else:
        raise AclibError("read from ark:FILE, scp:FILE or htk:DIR")
    first = next(utterances, None)
    if first is None:
        raise AclibError("the table is empty")
    if 0 in first.padded.shape:
        raise AclibError(f"{first.key} has no frames")
    return Header(first.padded.shape[1], frame_shift), itertools.chain([first], utterances)


def _naming_errors(name: str, utterances: Iterable[Utterance]) -> Iterator[Utterance]:
    with concerning(name):
        yield from utterances
