from pathlib import Path

import click

from aclib.cli.stage import stage


@stage("label-kind")
@click.argument("data_dir", type=click.Path(path_type=Path))
def command(data_dir: Path) -> None:
    """Print what labels a data directory has: events, classes or tags.

    Events have times. Classes are one label for each clip, and tags any number.

    \b
    Example:
      aclib label-kind data/
    """
    from aclib.corpus.datadir import read_data_dir

    data = read_data_dir(data_dir, need_labels=True)
    click.echo("events" if data.is_timed else "classes" if data.is_classification else "tags")
