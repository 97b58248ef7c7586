import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("append-deltas")
@click.option("--order", type=click.IntRange(1, 9), default=2, help="2 adds deltas and delta-deltas.")
@click.option("--window", type=options.COUNT, default=2, help="Frames to either side in each regression.")
@options.in_out
def command(source: str, target: str, order: int, window: int, allow_commands: bool) -> None:
    """Append time derivatives to each frame, as Kaldi's add-deltas does.

    \b
    Example:
      append-deltas mfcc.h5 deltas.h5
    """
    from aclib.features.deltas import Deltas
    from aclib.steps.transform import transform

    transform(source, target, allow_commands, lambda header: Deltas.create(header.width, order, window))
