from pathlib import Path

import click

from aclib.cli.stage import stage

PATH = click.Path(path_type=Path)


@stage("combine-data")
@click.argument("data_dirs", metavar="DATA_DIR...", type=PATH, nargs=-1, required=True)
@click.argument("out_dir", type=PATH)
def command(data_dirs: tuple[Path, ...], out_dir: Path) -> None:
    """Join parts of one corpus into one data directory.

    \b
    Example:
      aclib combine-data split/train split/valid both/
    """
    from aclib.corpus.datadir import read_data_dir, write_data_dirs
    from aclib.corpus.joining import combined

    parts = [read_data_dir(folder, need_labels=True) for folder in data_dirs]
    write_data_dirs({out_dir: combined(parts)}, inputs=data_dirs)
