import re
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from aclib.cli import options
from aclib.cli.stage import stage

OPTIONS_OF_KIND = {
    "folders": ("source_pattern",),
    "csv": ("media",),
    "annotations": ("annotations", "background", "point_length", "blocks", "tiers", "skip_bad"),
    "urbansound8k": (),
    "esc": ("esc10",),
    "kaldi": (),
}
EXISTING = click.Path(exists=True, path_type=Path)


class Pattern(click.ParamType):
    name = "REGEX"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> re.Pattern[str]:
        try:
            return re.compile(value)
        except re.error as error:
            self.fail(str(error), param, ctx)


@stage("prepare-data")
@click.option(
    "--source-pattern",
    type=Pattern(),
    help="folders: finds, in a file's path, the name of the recording it was cut from (the first group, if any).",
)
@click.option("--media", type=EXISTING, help="csv: the folder of the files.  [default: the table's]")
@click.option(
    "--annotations", metavar="[NAME=]PATH", multiple=True, help="A file or folder; NAME keeps its labels apart."
)
@click.option("--background/--no-background", default=True, help="annotations: unannotated time is a class.")
@click.option("--point-length", type=options.POSITIVE, default=0.5, help="annotations: seconds around a point label.")
@click.option(
    "--blocks/--no-blocks",
    default=None,
    help="annotations: blocks of time count as sources.  [default: with fewer than 10 recordings]",
)
@click.option("--tiers", metavar="A,B", default="", help="annotations: TextGrid and ELAN tiers.  [default: all]")
@click.option("--skip-bad", is_flag=True, help="annotations: report recordings that cannot be read, and go on.")
@click.option("--esc10", is_flag=True, help="esc: keep only the ten classes of ESC-10.")
@click.option("--num-folds", type=click.IntRange(min=2), help="Make this many folds, if the corpus has none.")
@options.seed
@options.nj
@click.argument("kind", type=click.Choice(list(OPTIONS_OF_KIND)))
@click.argument("source", type=EXISTING)
@click.argument("data_dir", type=click.Path(path_type=Path))
def command(
    kind: str, source: Path, data_dir: Path, num_folds: int | None, seed: int, nj: int | None, **own: Any
) -> None:
    """Describe a corpus as a data directory.

    \b
    folders       one folder of audio or video files per class
    csv           a table of file and label, perhaps with fold, source, onset and offset
    annotations   a folder of recordings, with CSV, TSV, Audacity, TextGrid, ELAN, RTTM or HTK annotations
    urbansound8k  the official download
    esc           the official download of ESC-50
    kaldi         a data directory, which is checked and copied

    \b
    Example:
      prepare-data folders my-sounds/ data/
      prepare-data annotations videos/ data/ --annotations events.csv
    """
    from aclib.core.progress import log
    from aclib.corpus.annotations import AnnotationOptions, read_annotated
    from aclib.corpus.clip_table import read_clip_table
    from aclib.corpus.datadir import read_data_dir, write_data_dirs
    from aclib.corpus.esc import read_esc
    from aclib.corpus.folders import read_folders
    from aclib.corpus.splits import with_folds
    from aclib.corpus.urbansound8k import read_urbansound8k

    given = click.get_current_context().get_parameter_source
    for name in own:
        if name not in OPTIONS_OF_KIND[kind] and given(name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} does not go with `{kind}`")
    if kind == "annotations" and not own["annotations"]:
        raise click.UsageError("`annotations` needs --annotations")
    tiers = tuple(filter(None, own["tiers"].split(",")))
    timed = AnnotationOptions(own["background"], own["point_length"], own["blocks"], tiers, own["skip_bad"])
    readers = {
        "folders": lambda: read_folders(source, own["source_pattern"], nj),
        "csv": lambda: read_clip_table(source, own["media"]),
        "annotations": lambda: read_annotated(source, own["annotations"], timed, nj),
        "urbansound8k": lambda: read_urbansound8k(source),
        "esc": lambda: read_esc(source, own["esc10"]),
        "kaldi": lambda: read_data_dir(source, need_labels=True),
    }
    data = readers[kind]()
    if twins := data.labels_that_differ_by_case():
        log.warning("these labels differ only in letter case, and count as different classes: %s", ", ".join(twins))
    if num_folds or data.folds:
        data = with_folds(data, num_folds or 0, seed)
    write_data_dirs({data_dir: data})
    classes, sources = ({getattr(clip, name) for clip in data.clips} for name in ("label", "source"))
    log.info("%d clips of %d classes from %d sources", len(data.clips), len(classes), len(sources))
