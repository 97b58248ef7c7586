import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("splice-dct")
@click.option("--context", type=options.COUNT, default=49, help="Frames in the window; an odd number.")
@click.option("--dct", type=click.IntRange(min=0), default=33, help="DCT bases kept per value; 0 only splices.")
@click.option("--hamming", is_flag=True, help="Weight the window before the DCT, as TNet does.")
@options.in_out
def command(source: str, target: str, context: int, dct: int, hamming: bool, allow_commands: bool) -> None:
    """Replace each frame by a DCT over the frames around it.

    \b
    Example:
      extract-feats dog.wav - | splice-dct --context 49 --dct 33 - spliced.h5
    """
    from aclib.features.splice import SpliceDct
    from aclib.steps.transform import transform

    transform(source, target, allow_commands, lambda header: SpliceDct.create(header.width, context, dct, hamming))
