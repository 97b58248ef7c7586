"""Frames as tab-separated text, for awk, R and spreadsheets."""

import itertools
import re
from collections.abc import Iterable
from typing import IO

from aclib.io.records import Header, Utterance

FORMULA_START, NUMBER = re.compile(r'[-=+@"].'), re.compile(r"[-+]\d+(\.\d+)?")


def cell(text: str) -> str:
    """Keep a name from splitting its row, or from being a formula in a spreadsheet."""
    text = text.replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r")
    return "'" + text if FORMULA_START.match(text) and not NUMBER.fullmatch(text) else text


def unescaped(text: str) -> str:
    """A name without the apostrophe that `cell` may have put before it."""
    return text[1:] if text.startswith("'") and FORMULA_START.match(text, 1) else text


def write_tsv(file: IO[bytes], header: Header, utterances: Iterable[Utterance]) -> None:
    columns = header.columns or [f"v{index}" for index in range(header.width)]
    file.write(("\t".join(["key", "time", *map(cell, columns)]) + "\n").encode())
    row_format = "%s\t%.4f" + "\t%.9g" * header.width + "\n"
    for utterance in utterances:
        key = cell(utterance.key)
        file.writelines(
            (row_format % (key, utterance.start + index * header.frame_shift, *row.tolist())).encode()
            for index, row in enumerate(itertools.chain.from_iterable(utterance.blocks()))
        )
