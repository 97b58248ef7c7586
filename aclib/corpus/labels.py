"""Label files, and the other `KEY VALUE` files of a data directory."""

import re
from pathlib import Path

from aclib.core.errors import AclibError
from aclib.corpus.sheets import LABEL_HEADINGS, find_sheet, split_rows
from aclib.io.text import clean, keyed_lines, numbered_lines, read_text

KEY_HEADINGS = ("key", "utt", "utt_id", "utterance", "id", "clip", "file", "filename", "file_name")


def read_labels(path: str | Path, what: str = "label") -> dict[str, str]:
    """`KEY LABEL` per line, or the same two columns as a spreadsheet saves them."""
    text = read_text(path)
    headings = LABEL_HEADINGS if what == "label" else (what,)
    lines = list(numbered_lines(text))
    if (rows := find_sheet(path, text, {"key": KEY_HEADINGS, what: headings})) is not None:
        lines = [_line(path, row.line, [row["key"], row[what]]) for row in rows]
    elif separator := _separator(path, [line for _, line in lines]):
        lines = [_line(path, number, cells) for number, cells in split_rows(path, text, separator)]
    elif lines and re.fullmatch(rf"({'|'.join(KEY_HEADINGS)})\s+({'|'.join(headings)})", lines[0][1].casefold()):
        lines = lines[1:]
    labels = {key: clean(label) for key, (_, label) in keyed_lines(path, lines, what).items()}
    if not labels:
        raise AclibError(f"{path}: the file has no {what}s")
    return labels


def _separator(path: str | Path, lines: list[str]) -> str | None:
    """The comma, semicolon or tab that ends every line's key, if there is one."""
    for separator in ";,":
        if lines and all(re.match(rf"[^\s{separator}]* ?{separator}", line) for line in lines):
            # `a,b dog` could be a Kaldi key with a comma in it; `a,dog` could not.
            if any(re.fullmatch(rf"\S+|[^\s{separator}]* ?{separator}[\s\"].*", line) for line in lines):
                return separator
            raise AclibError(f"{path}: does {separator!r} or a space end each key? Add a header line, key and label")
    # Among tabbed lines, a first one without a tab is more likely a title than an entry.
    return "\t" if lines and all("\t" in line for line in lines[len(lines) > 2 :]) else None


def _line(path: str | Path, number: int, cells: list[str]) -> tuple[int, str]:
    key, rest = cells[0], [cell for cell in cells[1:] if cell]
    if len(key.split()) != 1:
        raise AclibError(
            f"{path}:{number}: the key {key[:80]!r} is empty or holds a space; a title needs a header line below it"
        )
    if any(rest[1:]):
        raise AclibError(f"{path}:{number}: {len(cells)} columns, where a key and one value belong")
    return number, " ".join([key, *rest[:1]])
