from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("split-data")
@click.option("--test-fold", metavar="F", help="A fold, or `none`.  [default: the last]")
@click.option("--valid-fold", metavar="F", help="A fold, or `none`.  [default: the one before the test fold]")
@click.option(
    "--valid-share", type=options.Number(0, 0.5), help="Validate on this share of the training sources instead."
)
@click.option("--drop-untrained", is_flag=True, help="Leave out classes that get no training data, and report them.")
@options.seed
@click.argument("data_dir")
@click.argument("out_dir")
def command(
    data_dir: str,
    out_dir: str,
    test_fold: str | None,
    valid_fold: str | None,
    valid_share: float | None,
    drop_untrained: bool,
    seed: int,
) -> None:
    """Split a data directory into OUT_DIR/train, valid and test.

    Without utt2fold, five folds are made so that no source recording is in two.

    \b
    Example:
      split-data --test-fold 1 data/ split/
    """
    from aclib.core.errors import concerning
    from aclib.corpus.datadir import read_data_dir, write_data_dirs
    from aclib.corpus.splits import PARTS, split, with_folds

    if valid_share and valid_fold:
        raise click.UsageError("give --valid-fold or --valid-share, not both")
    data = with_folds(read_data_dir(data_dir, need_labels=True), seed=seed)
    with concerning(data_dir):
        parts = split(data, test_fold, valid_fold, valid_share, drop_untrained, seed)
    write_data_dirs({Path(out_dir, name): parts.get(name) for name in PARTS})
