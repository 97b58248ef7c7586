from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage

PATH = click.Path(path_type=Path)


@stage("prepare-negatives")
@options.nj
@click.argument("folder", type=PATH)
@click.argument("data_dir", type=PATH)
@click.argument("out_dir", type=PATH)
def command(folder: Path, data_dir: Path, out_dir: Path, nj: int | None) -> None:
    """Describe a folder of other sounds as negatives for the corpus in DATA_DIR.

    All audio and video below FOLDER counts, except the corpus's own recordings. If FOLDER is ESC-50, the classes that
    the corpus names are left out too.

    \b
    Example:
      aclib prepare-negatives other-sounds/ data/ negatives/
      extract-feats --like logmel.h5 negatives/ negatives.h5
    """
    from aclib.corpus.datadir import read_data_dir, write_data_dirs
    from aclib.corpus.negatives import read_negatives

    negatives = read_negatives(folder, read_data_dir(data_dir, need_labels=True), nj)
    write_data_dirs({out_dir: negatives}, inputs=[folder, data_dir])
