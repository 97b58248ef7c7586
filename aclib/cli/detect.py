import sys
from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage

RAW_SUBTYPES = {"u8": "PCM_U8", "s16le": "PCM_16", "s24le": "PCM_24", "s32le": "PCM_32", "f32le": "FLOAT"}


@stage("detect")
@click.option(
    "--format",
    "form",
    type=click.Choice(["tsv", "csv", "audacity", "raven", "jsonl", "dcase"]),
    default="tsv",
    help="tsv, also called dcase, has DCASE's four columns. csv, raven and jsonl add the confidence.",
)
@click.option("--date-time", is_flag=True, help="Add each onset's date and time, from the file's metadata or name.")
@click.option(
    "--onsets", is_flag=True, help="sed on a live stream: also print each event at its start, with no offset."
)
@options.detection
@click.option("--rate", type=options.COUNT, help="Standard input is raw PCM at this many samples a second.")
@click.option("--channels", type=click.IntRange(1, 64), default=1, help="Of raw PCM, interleaved.")
@click.option("--sample-format", type=click.Choice(list(RAW_SUBTYPES)), default="s16le", help="Of raw PCM.")
@options.model_on_audio
def command(
    model: str, audio: tuple[str, ...], form: str, date_time: bool, onsets: bool, rate: int | None, channels: int,
    sample_format: str, **settings: Any,
) -> None:  # fmt: skip
    """Find timed events in recordings of any length, or in a live stream.

    A model of sed reports overlapping events, and any other one class at a time. There is no event for silence, the
    class `background`, or a sound unlike any class. A folder stands for the files below it. With - it follows standard
    input, and prints each event as it ends.

    \b
    Example:
      detect final.mdl street.mp4 > events.tsv
      detect --format raven --date-time final.mdl card/ > selections.txt
      arecord -f S16_LE -r 16000 | detect final.mdl -
    """
    from aclib.inference.event_formats import FORMATS
    from aclib.inference.event_listing import list_events, list_live_events
    from aclib.inference.options import DetectionOptions
    from aclib.inference.recordings import BatchOptions, recordings
    from aclib.io.audio.live import Pcm
    from aclib.io.model import read_model

    names = recordings(audio)
    is_live = names == ["-"]
    writer = FORMATS[form](with_dates=date_time)
    if len(names) > 1 and ("-" in names or not writer.names_recordings):
        raise click.UsageError("Audacity labels, and standard input, go with one recording at a time")
    if rate and not is_live:
        raise click.UsageError("--rate describes raw PCM on standard input; a file knows its own rate")
    if onsets and not is_live:
        raise click.UsageError("--onsets is for a live stream on standard input; a file's events are printed whole")
    if onsets and not writer.holds_open_events:
        raise click.UsageError(f"--format {form} has no way to show an event without its end; leave out --onsets")
    if date_time and not writer.holds_dates:
        raise click.UsageError(f"--format {form} has no column for --date-time")

    batch = options.taken(BatchOptions, settings)
    wanted = DetectionOptions(onsets=onsets, **settings)
    if is_live:
        raw = Pcm(rate, channels, RAW_SUBTYPES[sample_format]) if rate else None
        for text in list_live_events(read_model(model), sys.stdin.fileno(), raw, writer, wanted, batch):
            options.print_text(text)
    else:
        options.print_text(list_events(read_model(model), names, writer, wanted, batch))
