"""HTK's label files and master label files."""

import re
from collections.abc import Iterable
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile, timed
from aclib.io.htk import TICKS_PER_SECOND
from aclib.io.text import numbered_lines, parse_seconds

STRING = re.compile(r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|((?:\\.|[^\s"'\\])(?:\\.|[^\s\\])*)""")
TIMED_LINE = re.compile(r"(\S+)\s+(\S+)\s+(.+)")


def read_mlf(file: AnnotationFile) -> list[Annotation]:
    path = file.path
    lines = numbered_lines(file.text)
    if next(lines, (0, ""))[1] != "#!MLF!#":
        raise AclibError(f"{path}: an MLF starts with #!MLF!#")
    events = []
    for number, line in lines:
        if line == "#!MLF!#":
            continue
        with concerning(f"{path}:{number}"):
            pattern, rest = _read_string(line)
            recording = re.sub(r"\.(lab|rec)$", "", re.sub(r"^\*/", "", pattern))
            if rest or re.search(r"[*?]", recording):
                raise AclibError('a pattern must name one recording, as in "*/name.lab", with its labels below it')
        own = []
        for own_number, own_line in lines:
            if own_line == ".":
                break
            own.append((own_number, own_line))
        else:
            raise AclibError(f"{path}:{number}: truncated: these labels do not end with a line holding a full stop")
        events += _transcription(path, recording, own, in_ticks=True) or [Annotation(f"{path}:{number}", recording)]
    return events


def read_lab(file: AnnotationFile) -> list[Annotation]:
    """Whole numbers are HTK's 100 ns; other tools write seconds with fractions under the same ending."""
    lines = list(numbered_lines(file.text))
    in_ticks = all(re.match(r"\d+\s+\d+\s|///", line) for _, line in lines)
    return _transcription(file.path, None, lines, in_ticks)


def _transcription(
    path: Path, recording: str | None, lines: Iterable[tuple[int, str]], in_ticks: bool
) -> list[Annotation]:
    events = []
    for number, line in lines:
        place = f"{path}:{number}"
        if line == "///":
            log.info("%s: only the first of the alternative transcriptions is used", place)
            break
        with concerning(place):
            if not (fields := TIMED_LINE.fullmatch(line)):
                raise AclibError("a label needs a start, an end and a name")
            onset, offset = (parse_seconds(fields[n]) / (TICKS_PER_SECOND if in_ticks else 1) for n in (1, 2))
            if in_ticks and 0 < offset - onset < 1e-3:
                raise AclibError("this label lasts under a millisecond; HTK counts time in units of 100 ns")
            label = _read_string(fields[3])[0] if in_ticks else fields[3]  # a score and higher levels may follow
        events.append(timed(place, recording, onset, offset, label))
    return events


def _read_string(text: str) -> tuple[str, str]:
    """The first string and what follows it. A backslash escapes a character, or gives a byte in octal."""
    match = STRING.match(text)
    if not match:
        raise AclibError("a quote is not closed")
    raw = (match[1] or match[2] or match[3] or "").encode()
    unescaped = re.sub(rb"\\([0-3][0-7]{2}|.)", lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], raw)
    try:
        return unescaped.decode(), text[match.end() :].strip()
    except UnicodeDecodeError:
        raise AclibError("the escaped bytes of this name are not UTF-8") from None
