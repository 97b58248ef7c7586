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
    type=click.Choice(["dcase", "audacity", "jsonl"]),
    default="dcase",
    help="DCASE TSV with a header, Audacity labels of one recording, or JSON Lines.",
)
@options.detection
@click.option("--rate", type=options.COUNT, help="Standard input is raw PCM at this many samples a second.")
@click.option("--channels", type=click.IntRange(1, 64), default=1, help="Of raw PCM, interleaved.")
@click.option("--sample-format", type=click.Choice(list(RAW_SUBTYPES)), default="s16le", help="Of raw PCM.")
@options.model_on_audio
def command(
    model: str, audio: tuple[str, ...], form: str, rate: int | None, channels: int, sample_format: str, **settings: Any
) -> None:
    """Find timed events in recordings of any length, or in a live stream.

    It reports one class at a time, and nothing for silence, the class `background`, or a sound unlike any class.
    A folder stands for the files below it. With - it follows standard input, and prints each event as it ends.

    \b
    Example:
      detect final.mdl street.mp4 > events.tsv
      arecord -f S16_LE -r 16000 | detect final.mdl -
    """
    from aclib.inference.event_formats import FORMATS
    from aclib.inference.options import DetectionOptions
    from aclib.inference.recognizer import Recognizer
    from aclib.inference.recordings import BatchOptions, detect_all, recordings
    from aclib.io.audio.live import Pcm
    from aclib.io.model import read_model

    names = recordings(audio)
    heading, line = FORMATS[form]
    batch = options.taken(BatchOptions, settings)
    wanted = DetectionOptions(**settings)
    if len(names) > 1 and (form == "audacity" or "-" in names):
        raise click.UsageError("Audacity labels, and standard input, go with one recording at a time")
    if rate and names != ["-"]:
        raise click.UsageError("--rate describes raw PCM on standard input; a file knows its own rate")
    if names == ["-"]:
        raw = Pcm(rate, channels, RAW_SUBTYPES[sample_format]) if rate else None
        for event in Recognizer(read_model(model), batch.backend_for(names)).follow(sys.stdin.fileno(), wanted, raw):
            options.print_text(heading + line("-", event))
            heading = ""
        options.print_text(heading)
    else:
        found = detect_all(read_model(model), names, wanted, batch)
        options.print_text(heading + "".join(line(name, event) for name, events in found for event in events))
