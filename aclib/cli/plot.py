from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("plot")
@click.option("--title", "titles", multiple=True, help="embeddings: one per panel.  [default: the table's name]")
@options.allow_commands
@click.argument("kind", type=click.Choice(["embeddings", "distances"]))
@click.argument("tables", metavar="EMBEDDINGS...", nargs=-1, required=True)
@click.argument("labels")
@click.argument("image", type=click.Path(path_type=Path))
def command(
    kind: str, tables: tuple[str, ...], labels: str, image: Path, titles: tuple[str, ...], allow_commands: bool
) -> None:
    """Draw the embeddings of the clips in LABELS as PNG, PDF or SVG.

    \b
    embeddings  the clips and their class centroids, one panel per table; projected if wider than two
    distances   for each class, the distances to its own centroid and to the others

    \b
    Example:
      nnet-forward --output embeddings final.mdl logmel.h5 - | aclib plot embeddings - data/utt2label out.png
    """
    from aclib.corpus.labels import read_labels
    from aclib.io.tables import read_table
    from aclib.scoring.embeddings import Embeddings
    from aclib.scoring.plots import plot_distances, plot_embeddings

    if (kind == "distances" and len(tables) > 1) or len(titles) not in (0, len(tables)):
        raise click.UsageError("`distances` takes one table, and `embeddings` one --title per table")
    truth = read_labels(labels)
    panels = [Embeddings.read(read_table(table, allow_commands), truth) for table in tables]
    if kind == "embeddings":
        plot_embeddings(panels, titles or [Path(table).stem.strip("-") for table in tables], image)
    else:
        plot_distances(panels[0], image)
