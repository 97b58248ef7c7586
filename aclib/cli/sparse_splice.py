import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("sparse-splice")
@click.option("--offsets", type=options.Integers(), default="-10,-5,0,5,10", help="Frames to join, from each one.")
@options.in_out
def command(source: str, target: str, offsets: tuple[int, ...], allow_commands: bool) -> None:
    """Join each frame with a few distant ones, as input for a second network.

    \b
    Example:
      nnet-forward dnn.mdl mfcc.h5 - | sparse-splice --offsets=-10,-5,0,5,10 - sparse.h5
    """
    from aclib.features.splice import SparseSplice
    from aclib.steps.transform import transform

    transform(source, target, allow_commands, lambda header: SparseSplice.create(header.width, offsets))
