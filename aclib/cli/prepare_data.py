import re
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from aclib.cli import options, table_options
from aclib.cli.stage import stage

OPTIONS_OF_KIND = {
    "auto": (),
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
@click.option("--test", type=EXISTING, metavar="SOURCE", help="A second corpus, of any kind, as the test part.")
@click.option(
    "--test-annotations",
    metavar="[NAME=]PATH",
    multiple=True,
    help="Those of --test, or else of other files in SOURCE.",
)
@table_options.columns
@table_options.encoding
@click.option(
    "--num-folds",
    type=click.IntRange(min=2),
    help="Make this many folds, if the corpus has none, and check that each can test.",
)
@options.seed
@options.nj
@click.argument("kind", type=click.Choice(list(OPTIONS_OF_KIND)))
@click.argument("source", type=EXISTING)
@click.argument("data_dir", type=click.Path(path_type=Path))
def command(
    kind: str,
    source: Path,
    data_dir: Path,
    test: Path | None,
    test_annotations: tuple[str, ...],
    columns: dict[str, str] | None,
    encoding: str,
    num_folds: int | None,
    seed: int,
    nj: int | None,
    **own: Any,
) -> None:
    """Describe a corpus as a data directory.

    \b
    auto          whichever of these SOURCE is
    folders       one folder of audio or video files per class
    csv           a table of file and label, perhaps with onset, offset, fold, split and source
    annotations   a folder of recordings, with events or tags in tables or from Audacity, Raven,
                  BirdNET, Label Studio, Praat, ELAN, RTTM or HTK
    urbansound8k  the official download
    esc           the official download of ESC-50
    kaldi         a data directory, which is checked and copied

    \b
    Example:
      prepare-data folders my-sounds/ data/
      prepare-data annotations videos/ data/ --annotations events.csv
    """
    from aclib.core.progress import log
    from aclib.corpus.annotations.corpus import AnnotationOptions
    from aclib.corpus.datadir import write_data_dirs
    from aclib.corpus.preparation import Corpus, PreparationOptions, prepare
    from aclib.corpus.sheets import TableReader

    corpus = Corpus.at(source, own["annotations"], kind)
    test_corpus = Corpus.at(test or source, test_annotations) if test or test_annotations else None
    _check_options(corpus.kind, test_corpus.kind if test_corpus else None, own)

    tiers = tuple(filter(None, own["tiers"].split(",")))
    settings = PreparationOptions(
        tables=TableReader(columns, encoding),
        annotation=AnnotationOptions(own["background"], own["point_length"], own["blocks"], tiers, own["skip_bad"]),
        source_pattern=own["source_pattern"],
        media=own["media"],
        only_esc10=own["esc10"],
        folds=num_folds,
        seed=seed,
        workers=nj,
    )
    data = prepare(corpus, settings, test_corpus)
    inputs = [folder for each in (corpus, test_corpus) if each for folder in each.data_dirs]
    write_data_dirs({data_dir: data}, inputs)
    sources = {member.source for member in data.members}
    log.info("%d clips of %d classes from %d sources", len(data.clips), len(data.classes), len(sources))


def _check_options(kind: str, test_kind: str | None, own: dict[str, Any]) -> None:
    """Refuse an option on the command line that neither corpus would use."""
    given = click.get_current_context().get_parameter_source
    used = {*OPTIONS_OF_KIND[kind], *OPTIONS_OF_KIND[test_kind or kind]}
    for name in own:
        is_used = kind == "annotations" if name == "annotations" else name in used
        if not is_used and given(name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} does not go with `{kind}`")
    if kind == "annotations" and not own["annotations"]:
        raise click.UsageError("`annotations` needs --annotations")
