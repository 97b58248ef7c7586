import itertools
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
    if not INPUTS[kind][0] <= len(inputs) <= INPUTS[kind][1] or len(titles) not in (0, len(inputs) - 1):
        raise click.UsageError(f"`{kind}` takes the inputs that --help lists, and no --title or one per table")
    if kind == "timeline":
        _timeline(inputs[0], inputs[1], image, detection)
    elif kind == "features":
        _features(inputs[0], inputs[1:], image, allow_commands)
    else:
        _embeddings(kind, inputs[:-1], inputs[-1], image, titles, allow_commands)


def _embeddings(
    kind: str, tables: tuple[str, ...], labels: str, image: Path, titles: tuple[str, ...], allow_commands: bool
) -> None:
    from aclib.corpus.labels import read_labels
    from aclib.io.tables import read_table
    from aclib.scoring.embeddings import Embeddings
    from aclib.scoring.plots import plot_distances, plot_embeddings

    truth = read_labels(labels)
    panels = [Embeddings.read(read_table(table, allow_commands), truth) for table in tables]
    if kind == "embeddings":
        plot_embeddings(panels, titles or [Path(table).stem.strip("-") for table in tables], image)
    else:
        plot_distances(panels[0], image)


def _features(source: str, keys: tuple[str, ...], image: Path, allow_commands: bool) -> None:
    from aclib.core.errors import AclibError
    from aclib.io.tables import read_table
    from aclib.scoring.signal_plots import plot_features

    table = read_table(source, allow_commands)
    if not (utterances := list(table.only(keys).utterances if keys else itertools.islice(table.utterances, 1))):
        raise AclibError(f"{table.name} has no utterances")
    plot_features(table.header, utterances, image)


def _timeline(model: str, audio: str, image: Path, detection: dict[str, Any]) -> None:
    import numpy as np

    from aclib.api import load
    from aclib.core.errors import concerning
    from aclib.features.frontend import FrontEndOptions
    from aclib.features.logmel import LogMel
    from aclib.io.audio import read_audio
    from aclib.scoring.signal_plots import plot_timeline

    recognizer = load(model)
    rate = recognizer.sample_rate
    with concerning(audio):
        samples = np.concatenate(list(read_audio("-" if audio == "-" else Path(audio), rate)))
    spectra = LogMel.create(FrontEndOptions(rate)).apply(samples)
    posteriors, events = recognizer.timeline(samples, rate, **detection)
    plot_timeline(Path(audio).name, spectra, posteriors, events, recognizer.classes, len(samples) / rate, image)
