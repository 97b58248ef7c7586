import json

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("info")
@options.as_json
@options.allow_commands
@click.argument("file")
def command(file: str, as_json: bool, allow_commands: bool) -> None:
    """Describe an archive, a table, a model or an audio file.

    \b
    Example:
      aclib info final.mdl
    """
    from aclib.steps.describe import as_text, describe

    description = describe(file, allow_commands)
    click.echo(json.dumps(description) if as_json else as_text(description))
