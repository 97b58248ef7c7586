"""Kaldi-style option files: one --name=value per line, and # comments. An empty value restores the default."""

import os
import re
from collections.abc import Sequence
from typing import Any

import click

from aclib.core import limits
from aclib.core.errors import AclibError
from aclib.io.text import numbered_lines, read_text

LINE = re.compile(r"(?P<name>--[\w-]+)(\s*=\s*|\s+|$)(?P<value>.*)")


def apply_option_files(ctx: click.Context, _: click.Parameter, paths: Sequence[str]) -> None:
    for path in paths:
        try:
            values = {**(ctx.default_map or {}), **read_option_file(ctx, path)}
            ctx.default_map = {name: value for name, value in values.items() if value is not None}
        except AclibError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(f"{path}: {error.strerror}") from None


def read_option_file(ctx: click.Context, path: str) -> dict[str, Any]:
    limits.check(f"{path}: the size of an option file", os.path.getsize(path), limits.OPTION_FILE_BYTES)
    options = {
        name: option
        for option in ctx.command.params
        if isinstance(option, click.Option) and option.expose_value
        for name in (*option.opts, *option.secondary_opts)
    }
    values: dict[str, Any] = {}
    for number, line in numbered_lines(read_text(path)):
        if not (line := re.split(r"(?:^|\s)#", line)[0].strip()):
            continue
        match = LINE.fullmatch(line)
        if not match:
            raise AclibError(f"{path}:{number}: a line is --name=value")
        name, text = match["name"].lower().replace("_", "-"), re.sub(r"""^(["'])(.*)\1$""", r"\2", match["value"])
        if name not in options:
            raise AclibError(f"{path}:{number}: {ctx.command.name} has no option {name}")
        option = options[name]
        try:
            if "=" in line and not text:
                value = None
            elif option.is_flag:
                value = click.BOOL.convert(text or "true", option, ctx) != (name in option.secondary_opts)
            else:
                value = option.type.convert(text, option, ctx)
        except click.BadParameter as error:
            raise AclibError(f"{path}:{number}: {name}: {error.message}") from None
        key = str(option.name)
        values[key] = [*(values.get(key) or []), value] if option.multiple and text else value
    return values
