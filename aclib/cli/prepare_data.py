import re
from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("prepare-data")
@click.option("--esc10", is_flag=True, help="esc: keep only the ten classes of ESC-10.")
@click.option(
    "--source-pattern",
    metavar="REGEX",
    help="folders: finds, in a file's path, the name of the recording it was cut from (the first group, if any).",
)
@click.option("--num-folds", type=click.IntRange(min=2), help="Make this many folds, if the corpus has none.")
@options.seed
@click.argument("kind", type=click.Choice(["folders", "urbansound8k", "esc", "kaldi"]))
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.argument("data_dir")
def command(
    kind: str, source: Path, data_dir: str, esc10: bool, source_pattern: str | None, num_folds: int | None, seed: int
) -> None:
    """Describe a corpus as a data directory.

    \b
    folders       one folder of audio or video files per class
    urbansound8k  the official download
    esc           the official download of ESC-50
    kaldi         a data directory, which is checked and copied

    \b
    Example:
      prepare-data folders my-sounds/ data/
    """
    from aclib.corpus.datadir import read_data_dir, write_data_dirs
    from aclib.corpus.esc import read_esc
    from aclib.corpus.folders import read_folders
    from aclib.corpus.splits import with_folds
    from aclib.corpus.urbansound8k import read_urbansound8k
    from aclib.progress import log

    for name, given, owner in (("--esc10", esc10, "esc"), ("--source-pattern", source_pattern, "folders")):
        if given and kind != owner:
            raise click.UsageError(f"{name} goes with `{owner}`")
    try:
        pattern = re.compile(source_pattern) if source_pattern else None
    except re.error as error:
        raise click.UsageError(f"--source-pattern: {error}") from None
    readers = {
        "folders": lambda: read_folders(source, pattern),
        "urbansound8k": lambda: read_urbansound8k(source),
        "esc": lambda: read_esc(source, esc10),
        "kaldi": lambda: read_data_dir(source, need_labels=True),
    }
    data = readers[kind]()
    if num_folds or data.folds:
        data = with_folds(data, num_folds or 0, seed)
    write_data_dirs({Path(data_dir): data})
    classes, sources = ({getattr(clip, name) for clip in data.clips} for name in ("label", "source"))
    log.info("%d clips of %d classes from %d sources", len(data.clips), len(classes), len(sources))
