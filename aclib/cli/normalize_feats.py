import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("normalize-feats")
@click.option("--variance/--no-variance", default=True, help="Also divide by the standard deviation.")
@options.in_out
def command(source: str, target: str, variance: bool, allow_commands: bool) -> None:
    """Give each utterance zero mean and unit variance.

    Trainers normalise globally by themselves. This also removes a clip's level and average spectrum, which
    often tell its class.

    \b
    Example:
      normalize-feats mfcc.h5 normalized.h5
    """
    from aclib.features.normalize import NormalizeUtterance
    from aclib.steps.transform import transform

    transform(source, target, allow_commands, lambda header: NormalizeUtterance.create(header.width, variance))
