from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("classify")
@click.option("--top", type=options.COUNT, default=1, help="Classes per file, the likeliest first.")
@click.option(
    "--json", "as_json", is_flag=True, help="A JSON object per line: path, label, probability, familiarity, known, top."
)
@click.option("--unknown", metavar="LABEL", help="Print this in place of the first label for a sound unlike any class.")
@options.model_on_audio
def command(model: str, audio: tuple[str, ...], top: int, as_json: bool, unknown: str | None, **settings: Any) -> None:
    """Name the sound in each audio or video file.

    Prints a line per file: path, label and probability, tab-separated; --top adds further labels and probabilities.
    Silence gets the label `silence`. A folder stands for the files below it, and - for one file on
    standard input.

    \b
    Example:
      classify final.mdl dog.wav street.mp4 recordings/
    """
    from aclib.inference import prediction_formats
    from aclib.inference.recordings import BatchOptions, classify_all, recordings
    from aclib.io.model import read_model

    line = prediction_formats.as_json if as_json else prediction_formats.as_tsv
    predictions = classify_all(read_model(model), recordings(audio), BatchOptions(**settings))
    options.print_text("".join(line(name, prediction, top, unknown) for name, prediction in predictions))
