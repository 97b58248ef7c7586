from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from aclib.cli import options
from aclib.cli.stage import stage

if TYPE_CHECKING:
    from aclib.corpus.datadir import DataDir
    from aclib.features.frontend import FrontEnd


class SampleRate(click.ParamType):
    name = "HZ|auto"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | str:
        return "auto" if value == "auto" else int(options.COUNT.convert(value, param, ctx))


@stage("extract-feats")
@click.option("--like", metavar="MODEL", help="Take the type and all settings of the features from this model.")
@click.option("--type", "kind", type=click.Choice(["mfcc", "logmel"]), default="mfcc", help="Which paper's features.")
@click.option("--sample-rate", type=SampleRate(), default=16000, help="Resample to this; auto takes the corpus's.")
@click.option("--low-freq", type=options.NOT_NEGATIVE, help="Lower edge of the band in Hz.  [default: 20; logmel 0]")
@click.option(
    "--high-freq", type=options.Number(), help="Upper edge; 0 or less counts from half the rate.  [default: 0]"
)
@click.option("--frame-length", "frame_length_ms", type=options.POSITIVE, help="In ms.  [default: 25; logmel 32]")
@click.option("--frame-shift", "frame_shift_ms", type=options.POSITIVE, help="In ms.  [default: 10; logmel 16]")
@click.option("--num-mel-bins", "mel_bands", type=options.COUNT, help="Mel bands.  [default: 23; logmel 60]")
@click.option("--num-ceps", "cepstra", type=options.COUNT, help="Cepstra from C0; log energy follows.  [default: 13]")
@click.option("--log-offset", type=options.Number(1e-30, 1), help="logmel: added before the log.  [default: 1e-10]")
@click.option("--margin", type=options.Number(0, 60), default=1.5, help="Seconds kept around a segment, as context.")
@click.option("--skip-bad", is_flag=True, help="Report clips that cannot be read, and write the others.")
@options.nj
@options.scheduler
@options.allow_commands
@click.argument("source")
@click.argument("target", metavar="OUT")
def command(
    source: str, target: str, like: str | None, margin: float, skip_bad: bool, nj: int | None, allow_commands: bool,
    scheduler: str | None, **settings: Any,
) -> None:  # fmt: skip
    """Compute features from audio or video.

    SOURCE is a data directory, a wav.scp, one file, or - for one file on standard input. If any file is bad, all
    bad files are listed and nothing is written. If it is killed while it writes an archive, the same command resumes.

    \b
    Example:
      extract-feats data/ mfcc.h5
      extract-feats --like final.mdl new-data/ feats.h5
    """
    from aclib.corpus.extraction import extract
    from aclib.corpus.sources import read_source
    from aclib.parallel.dispatch import open_jobs

    data = read_source(source, allow_commands)
    front_end = _new_front_end(data, nj, **settings) if like is None else _front_end_of(like, settings)
    with open_jobs(nj, None if "-" in data.recordings.values() else scheduler) as jobs:
        extract(data, front_end, target, margin, skip_bad, jobs)


def _new_front_end(data: "DataDir", nj: int | None, kind: str, **settings: Any) -> "FrontEnd":
    from aclib.corpus.sources import corpus_rate
    from aclib.features.frontend import FrontEndOptions
    from aclib.features.logmel import LogMel
    from aclib.features.mfcc import Mfcc

    if settings["sample_rate"] == "auto":
        settings["sample_rate"] = corpus_rate(data, nj)
    return (Mfcc if kind == "mfcc" else LogMel).create(FrontEndOptions(**settings))


def _front_end_of(model: str, settings: dict[str, Any]) -> "FrontEnd":
    from aclib.io.model import read_model
    from aclib.steps.pipeline import front_end_of

    context = click.get_current_context()
    for option in context.command.params:
        if option.name in settings and context.get_parameter_source(option.name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"--like takes every feature setting from the model, so leave out {option.opts[0]}")
    return front_end_of(read_model(model))
