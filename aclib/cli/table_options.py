"""The options of the stages that read users' tables."""

import codecs
import re
from typing import Any

import click


class Columns(click.ParamType):
    name = "ROLE=HEADING,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> dict[str, str]:
        if isinstance(value, dict):
            return value
        pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", value)]  # a heading may hold a comma
        if not all(equals for _, equals, _ in pairs):
            self.fail("give ROLE=HEADING, as in file=Sound,onset=From", param, ctx)
        return {role.strip().lower(): heading.strip() for role, _, heading in pairs}


class Encoding(click.ParamType):
    name = "NAME"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            "a".encode(value)
        except (LookupError, ValueError):
            self.fail(f"{value!r} is not a text encoding; try cp1252, latin-1 or shift_jis", param, ctx)
        return codecs.lookup(value).name


columns = click.option(
    "--columns",
    type=Columns(),
    help="Which heading is the file, label (labels, for lists), onset, offset, duration, fold, split or source. "
    "An empty one means none.",
)
encoding = click.option(
    "--encoding", type=Encoding(), default="utf-8", help="Of text files that have no byte-order mark."
)
