from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("make-demo-corpus")
@click.option("--clips", type=options.COUNT, default=40, help="Per class.")
@click.option("--seconds", type=options.NumberRange(0.1, 600), default=1.5, help="Mean length of a clip.")
@options.seed
@click.argument("folder", type=click.Path(path_type=Path))
def command(folder: Path, clips: int, seconds: float, seed: int) -> None:
    """Write six classes of synthetic sounds, one folder per class.

    \b
    Example:
      aclib make-demo-corpus sounds/
    """
    from aclib.corpus.synthetic import write_corpus

    write_corpus(folder, clips, seconds, seed)
