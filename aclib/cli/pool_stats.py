import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("pool-stats")
@click.option("--window", type=options.COUNT, default=65, help="Frames in the window; an odd number.")
@click.option("--texture", is_flag=True, help="Add mean absolute changes over 1, 4 and 16 frames, and between values.")
@options.in_out
def command(source: str, target: str, window: int, texture: bool, allow_commands: bool) -> None:
    """Replace each frame by statistics of the frames around it.

    For each value these are its mean, its maximum above the mean, and the frame's own value above the mean.

    \b
    Example:
      extract-feats --type logmel dog.wav - | pool-stats --texture - stats.h5
    """
    from aclib.features.pooling import PoolStats
    from aclib.steps.transform import transform

    transform(source, target, allow_commands, lambda header: PoolStats.create(header.width, window, texture))
