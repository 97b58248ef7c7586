import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("normalize-level")
@click.option("--before", type=options.NumberRange(0, 60), default=2.0, help="Seconds that the reference looks back.")
@click.option("--after", type=options.NumberRange(0, 60), default=0.5, help="Seconds that it looks ahead.")
@options.in_out
def command(source: str, target: str, before: float, after: float, allow_commands: bool) -> None:
    """Make log mel spectra independent of the recording level.

    Each frame becomes relative to the loudest frame near it, over a floor 60 dB below that. Unlike normalize-feats,
    this keeps the shape of the spectrum, and runs on live audio.

    \b
    Example:
      extract-feats --type logmel dog.wav - | normalize-level - relative.h5
    """
    from aclib.features.level import NormalizeLevel
    from aclib.steps.transform import transform

    transform(source, target, allow_commands, lambda header: NormalizeLevel.for_input(header, before, after))
