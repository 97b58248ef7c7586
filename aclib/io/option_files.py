"""Kaldi-style option files: one --name=value per line, and # comments."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aclib.core import limits
from aclib.core.errors import AclibError
from aclib.io.text import numbered_lines, read_text

LINE = re.compile(r"(?P<name>--[\w-]+)(\s*=\s*|\s+|$)(?P<value>.*)")


@dataclass(frozen=True)
class OptionLine:
    number: int
    name: str
    value: str | None  # empty for a bare flag, and None for `--name=`, which restores the default


def read_option_lines(path: str | Path) -> Iterator[OptionLine]:
    limits.check(f"{path}: the size of an option file", os.path.getsize(path), limits.OPTION_FILE_BYTES)
    for number, line in numbered_lines(read_text(path)):
        if not (line := re.split(r"(?:^|\s)#", line)[0].strip()):
            continue
        match = LINE.fullmatch(line)
        if not match:
            raise AclibError(f"{path}:{number}: a line is --name=value")
        name = match["name"].lower().replace("_", "-")
        value = re.sub(r"""^(["'])(.*)\1$""", r"\2", match["value"])
        yield OptionLine(number, name, None if "=" in line and not value else value)
