"""Option files as the defaults of a command's options."""

from collections.abc import Sequence
from typing import Any

import click

from aclib.core.errors import AclibError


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
    """Return the values by their parameters' names; None restores a default."""
    from aclib.io.option_files import read_option_lines

    options = {
        name: option
        for option in ctx.command.params
        if isinstance(option, click.Option) and option.expose_value
        for name in (*option.opts, *option.secondary_opts)
    }
    values: dict[str, Any] = {}
    for line in read_option_lines(path):
        if line.name not in options:
            raise AclibError(f"{path}:{line.number}: {ctx.command.name} has no option {line.name}")
        option = options[line.name]
        try:
            if line.value is None:
                value = None
            elif option.is_flag:
                value = click.BOOL.convert(line.value or "true", option, ctx) != (line.name in option.secondary_opts)
            else:
                value = option.type.convert(line.value, option, ctx)
        except click.BadParameter as error:
            raise AclibError(f"{path}:{line.number}: {line.name}: {error.message}") from None
        key = str(option.name)
        values[key] = [*(values.get(key) or []), value] if option.multiple and line.value else value
    return values
