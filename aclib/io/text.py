"""Text files as editors and spreadsheets save them."""

import codecs
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import webencodings

from aclib.core.errors import AclibError


def read_text(path: str | Path, encoding: str = "utf-8") -> str:
    """The file's text, with plain line ends. A byte-order mark takes precedence over `encoding`."""
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    advice = "save the file as UTF-8, or, where the stage has it, give --encoding"
    try:
        text, _ = webencodings.decode(Path(path).read_bytes(), fallback, errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AclibError(f"{path}:{line}: not {error.encoding.upper()} text; {advice}") from None
    if "\0" in text:
        raise AclibError(f"{path}: not {encoding.upper()} text; {advice}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, stripped, with their numbers."""
    for number, line in enumerate(text.split("\n"), 1):
        if stripped := line.strip():
            yield number, stripped


def clean(name: str) -> str:
    """One spelling for names that look the same: composed accents and single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def keyed_lines(path: str | Path, lines: Iterable[tuple[int, str]], value_name: str) -> dict[str, tuple[int, str]]:
    """Kaldi's `KEY rest of line`, as key to line number and rest."""
    found: dict[str, tuple[int, str]] = {}
    for number, line in lines:
        key, *rest = line.split(maxsplit=1) or [""]
        key = clean(key)
        if not rest:
            raise AclibError(f"{path}:{number}: {key[:80]!r} has no {value_name}")
        if key in found:
            raise AclibError(f"{path}:{number}: the key {key} is already on line {found[key][0]}")
        found[key] = number, rest[0]
    return found


def parse_seconds(text: str) -> float:
    """A time with a decimal point or comma, or as [hours:]minutes:seconds."""
    plain = text.strip().replace(",", ".")
    if re.fullmatch(r"(\d{1,6}:){1,2}\d{1,2}(\.\d*)?", plain):
        return sum(float(part) * 60**place for place, part in enumerate(reversed(plain.split(":"))))
    if re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", plain) and math.isfinite(float(plain)):
        return float(plain)
    raise AclibError(f"{text[:40]!r} is not a time in seconds")


def is_seconds(text: str) -> bool:
    try:
        parse_seconds(text)
    except AclibError:
        return False
    return True
