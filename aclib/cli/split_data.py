from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage

PATH = click.Path(path_type=Path)


@stage("split-data")
@click.option("--test-fold", metavar="F", help="A fold, or `none`.  [default: the corpus's test part, or the last]")
@click.option(
    "--valid-fold",
    metavar="F",
    help="A fold, or `none`.  [default: the corpus's validation part, or the one before the test fold]",
)
@click.option(
    "--valid-share", type=options.NumberRange(0, 0.5), help="Validate on this share of the training sources instead."
)
@click.option("--drop-untrained", is_flag=True, help="Leave out classes that get no training data, and report them.")
@click.option("--list-folds", is_flag=True, help="Only print the folds that take turns at testing.")
@options.seed
@click.argument("data_dir", type=PATH)
@click.argument("out_dir", type=PATH, required=False)
def command(
    data_dir: Path,
    out_dir: Path | None,
    test_fold: str | None,
    valid_fold: str | None,
    valid_share: float | None,
    drop_untrained: bool,
    list_folds: bool,
    seed: int,
) -> None:
    """Split a data directory into OUT_DIR/train, valid and test.

    A corpus's own parts or folds are followed. Without utt2fold, five folds are made so that no source recording is in
    two. Where no fold is left to validate on, a tenth of the training sources validate.

    \b
    Example:
      split-data --test-fold 1 data/ split/
    """
    from aclib.core.errors import concerning
    from aclib.corpus.datadir import PARTS, read_data_dir, write_data_dirs
    from aclib.corpus.folds import folds_that_test, with_folds
    from aclib.corpus.splits import SplitOptions, split

    if valid_share and valid_fold:
        raise click.UsageError("give --valid-fold or --valid-share, not both")
    if list_folds == (out_dir is not None):
        raise click.UsageError("give either OUT_DIR or --list-folds")
    data = with_folds(read_data_dir(data_dir, need_labels=True), seed=seed)
    if out_dir is None:
        click.echo("\n".join(folds_that_test(data)))
        return
    with concerning(data_dir):
        parts = split(data, SplitOptions(test_fold, valid_fold, valid_share, drop_untrained, seed))
    write_data_dirs({out_dir / name: parts.get(name) for name in PARTS}, inputs=[data_dir])
