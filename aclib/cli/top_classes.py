from pathlib import Path

import click

from aclib.cli.stage import stage

PATH = click.Path(path_type=Path)


@stage("top-classes")
@click.option("--count", type=click.IntRange(min=2), default=40, help="Classes to keep.")
@click.argument("scores", type=PATH)
@click.argument("split_dir", type=PATH)
@click.argument("out_dir", type=PATH)
def command(scores: Path, split_dir: Path, out_dir: Path, count: int) -> None:
    """Copy a split, keeping the classes with the best frame accuracy.

    SCORES is the output of `score --json` on the validation data.

    \b
    Example:
      aclib top-classes --count 40 valid.json split/ top40/
    """
    from aclib.core.progress import log
    from aclib.corpus.datadir import PARTS, read_data_dir, write_data_dirs
    from aclib.corpus.splits import keep_classes
    from aclib.recipe.choices import top_classes

    classes = top_classes(scores, count)
    log.info("keeping, best first: %s", ", ".join(classes))
    parts = keep_classes({name: read_data_dir(split_dir / name, need_labels=True) for name in PARTS}, classes)
    write_data_dirs({out_dir / name: part for name, part in parts.items()}, inputs=[split_dir / name for name in PARTS])
