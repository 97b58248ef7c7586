from pathlib import Path
from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("classify")
@click.option("--skip-bad", is_flag=True, help="Report files that cannot be read, and print the others.")
@options.device
@options.precision
@click.argument("model")
@click.argument("audio", nargs=-1, required=True)
def command(model: str, audio: tuple[str, ...], skip_bad: bool, **device: Any) -> None:
    """Name the sound in each audio or video file.

    Prints path, label and probability, tab-separated. `-` reads one file from standard input.

    \b
    Example:
      classify final.mdl dog.wav street.mp4
    """
    from aclib.cli.running import inference_backend
    from aclib.errors import AclibError
    from aclib.faults import report_faults
    from aclib.io.model import read_model
    from aclib.io.tsv import cell
    from aclib.pipeline import Recognizer
    from aclib.progress import tracked

    recognizer = Recognizer(read_model(model), inference_backend(**device))
    lines, faults = [], []
    for name in tracked(audio, "classifying", len(audio), "files"):
        try:
            label, probability = recognizer.classify(name if name == "-" else Path(name))
            lines.append(f"{cell(name)}\t{cell(label)}\t{probability:.4f}")
        except AclibError as error:
            faults.append(str(error))
    report_faults(faults, len(lines), len(audio), "files", skip_bad)
    click.echo("\n".join(lines).encode(errors="surrogateescape"))
