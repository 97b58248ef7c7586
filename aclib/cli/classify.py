import json
import os
from pathlib import Path
from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("classify")
@click.option("--top", type=options.COUNT, default=1, help="Classes per file, the likeliest first.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object per line: path, label, probability, top.")
@click.option("--skip-bad", is_flag=True, help="Report files that cannot be read, and print the others.")
@options.device
@options.precision
@click.argument("model")
@click.argument("audio", nargs=-1, required=True)
def command(model: str, audio: tuple[str, ...], top: int, as_json: bool, skip_bad: bool, **device: Any) -> None:
    """Name the sound in each audio or video file.

    Prints a line per file: path, label and probability, tab-separated; --top adds further labels and probabilities.
    A folder stands for the files below it, and - for one file on standard input.

    \b
    Example:
      classify final.mdl dog.wav street.mp4 recordings/
    """
    from aclib.cli.running import inference_backend
    from aclib.corpus.naming import media_files
    from aclib.errors import AclibError
    from aclib.faults import report_faults
    from aclib.io.model import read_model
    from aclib.io.tsv import cell
    from aclib.progress import tracked
    from aclib.recognizer import Recognizer

    recognizer = Recognizer(read_model(model), inference_backend(**device))
    names = [str(file) for name in audio for file in (media_files(Path(name)) if os.path.isdir(name) else [name])]
    lines, faults = [], []
    for name in tracked(names, "classifying", len(names), "files"):
        try:
            ranked = list(recognizer.classify(name).probabilities.items())[:top]
        except AclibError as error:
            faults.append(str(error))
            continue
        if as_json:
            entries = [{"label": label, "probability": probability} for label, probability in ranked]
            lines.append(json.dumps({"path": name, **entries[0], "top": entries}))
        else:
            lines.append("\t".join([cell(name), *(f"{cell(label)}\t{share:.4f}" for label, share in ranked)]))
    report_faults(faults, len(lines), len(names), "files", skip_bad)
    click.echo("\n".join(lines).encode(errors="surrogateescape"))
