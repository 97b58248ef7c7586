from typing import Any

import click
from click.core import ParameterSource

from aclib.cli import options
from aclib.cli.stage import stage

AUTO = "auto"


class OrAuto(click.ParamType):
    """A number, or the word `auto`."""

    def __init__(self, unit: str, number: click.ParamType) -> None:
        self.name = f"{unit}|auto"
        self._number = number

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return AUTO if value == AUTO else self._number.convert(value, param, ctx)


@stage("extract-feats")
@click.option("--like", metavar="FILE", help="Take the type and all settings from this model or archive.")
@click.option("--type", "kind", type=click.Choice(["mfcc", "logmel"]), default="mfcc", help="Which paper's features.")
@click.option(
    "--sample-rate", type=OrAuto("HZ", options.COUNT), default=16000, help="Resample to this; auto takes the corpus's."
)
@click.option("--low-freq", type=options.NOT_NEGATIVE, help="Lower edge of the band in Hz.  [default: 20; logmel 0]")
@click.option(
    "--high-freq", type=options.Number(), help="Upper edge; 0 or less counts from half the rate.  [default: 0]"
)
@click.option("--frame-length", "frame_length_ms", type=options.POSITIVE, help="In ms.  [default: 25; logmel 32]")
@click.option(
    "--frame-shift",
    "frame_shift_ms",
    type=OrAuto("MS", options.POSITIVE),
    help="In ms. For logmel, auto suits it, and the frame length, to the corpus's events.  [default: 10; logmel 16]",
)
@click.option("--num-mel-bins", "mel_bands", type=options.COUNT, help="Mel bands.  [default: 23; logmel 60]")
@click.option("--num-ceps", "cepstra", type=options.COUNT, help="Cepstra from C0; log energy follows.  [default: 13]")
@click.option(
    "--log-offset", type=options.NumberRange(1e-30, 1), help="logmel: added before the log.  [default: 1e-10]"
)
@click.option(
    "--margin", type=options.NumberRange(0, 60), default=1.5, help="Seconds kept around a segment, as context."
)
@click.option("--whole-recordings", is_flag=True, help="Write each recording whole, in place of its segments.")
@click.option("--skip-bad", is_flag=True, help="Report clips that cannot be read, and write the others.")
@options.nj
@options.scheduler
@options.allow_commands
@click.argument("source")
@click.argument("target", metavar="OUT")
def command(
    source: str, target: str, like: str | None, margin: float, skip_bad: bool, nj: int | None, allow_commands: bool,
    scheduler: str | None, kind: str, whole_recordings: bool, **settings: Any,
) -> None:  # fmt: skip
    """Compute features from audio or video.

    SOURCE is a data directory, a wav.scp, one file, or - for one file on standard input. If any file is bad, all
    bad files are listed and nothing is written. If it is killed while it writes an archive, the same command resumes.

    \b
    Example:
      extract-feats data/ mfcc.h5
      extract-feats --like final.mdl new-data/ feats.h5
    """
    from aclib.corpus import sources
    from aclib.corpus.extraction import ExtractionOptions, extract
    from aclib.corpus.recorders import labels_in
    from aclib.features.frontend import FrontEndOptions

    own_rate = settings["sample_rate"] == AUTO
    own_shift = settings["frame_shift_ms"] == AUTO
    data = sources.read_source(source, allow_commands, with_labels=own_shift or whole_recordings)
    if like is not None:
        _refuse_beside_like({"kind", *settings})
        front_end = sources.front_end_like(like)
    else:
        given = FrontEndOptions(**{name: value for name, value in settings.items() if value != AUTO})
        front_end = sources.front_end_for(data, kind, given, own_rate, own_shift, nj)
    if whole_recordings:
        data = sources.whole_recordings(data)
    extract(data, front_end, target, ExtractionOptions(margin, skip_bad, nj, scheduler), labels_in(source))


def _refuse_beside_like(names: set[str]) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"--like takes every feature setting from its file, so leave out {option.opts[0]}")
