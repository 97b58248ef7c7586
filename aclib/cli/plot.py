from pathlib import Path
from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage

MOST_PANELS = 12
# The fewest and the most inputs.
INPUTS = {"embeddings": (2, 1000), "distances": (2, 2), "features": (1, 1 + MOST_PANELS), "timeline": (2, 2)}


@stage("plot")
@click.option("--title", "titles", multiple=True, help="embeddings: one per panel.  [default: the table's name]")
@options.detection
@options.allow_commands
@click.argument("kind", type=click.Choice(list(INPUTS)))
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.argument("image", type=click.Path(path_type=Path))
def command(
    kind: str, inputs: tuple[str, ...], image: Path, titles: tuple[str, ...], allow_commands: bool, **detection: Any
) -> None:
    """Draw a figure as PNG, PDF or SVG.

    \b
    embeddings TABLE... LABELS  clips and class centroids, a panel per table; projected if wider than two
    distances TABLE LABELS      for each class, the distances to its own centroid and to the others
    features TABLE [KEY...]     frames against time; without keys, those of the first
    timeline MODEL AUDIO        a spectrogram over the posteriors and events of `detect`, with its options

    \b
    Example:
      nnet-forward --output embeddings final.mdl logmel.h5 - | aclib plot embeddings - data/utt2label out.png
      aclib plot timeline final.mdl street.wav street.png
    """
    from aclib.api import load
    from aclib.inference import figures
    from aclib.inference.options import DetectionOptions

    if not INPUTS[kind][0] <= len(inputs) <= INPUTS[kind][1] or len(titles) not in (0, len(inputs) - 1):
        raise click.UsageError(f"`{kind}` takes the inputs that --help lists, and no --title or one per table")
    if kind == "timeline":
        figures.draw_timeline(load(inputs[0]), inputs[1], DetectionOptions(**detection), image)
    elif kind == "features":
        figures.draw_features(inputs[0], inputs[1:], image, allow_commands)
    elif kind == "distances":
        figures.draw_distances(inputs[0], inputs[1], image, allow_commands)
    else:
        figures.draw_embeddings(inputs[:-1], inputs[-1], titles, image, allow_commands)
