import json

import click

from aclib.cli import options
from aclib.cli.stage import stage

FEW_FILES = 40


@stage("classify")
@click.option("--top", type=options.COUNT, default=1, help="Classes per file, the likeliest first.")
@click.option(
    "--json", "as_json", is_flag=True, help="A JSON object per line: path, label, probability, familiarity, known, top."
)
@click.option("--unknown", metavar="LABEL", help="Print this in place of the first label for a sound unlike any class.")
@options.model_on_audio
def command(
    model: str, audio: tuple[str, ...], top: int, as_json: bool, unknown: str | None, skip_bad: bool, device: str,
    nj: int | None, precision: str,
) -> None:  # fmt: skip
    """Name the sound in each audio or video file.

    Prints a line per file: path, label and probability, tab-separated; --top adds further labels and probabilities.
    A folder stands for the files below it, and - for one file on standard input.

    \b
    Example:
      classify final.mdl dog.wav street.mp4 recordings/
    """
    from aclib.backend import inference_backend
    from aclib.cli.recordings import device_for, each_file, print_text, recordings
    from aclib.inference.recognizer import Recognizer
    from aclib.io.model import read_model
    from aclib.io.tsv import cell
    from aclib.parallel.jobs import per_thread, usable_cores

    names, lines = recordings(audio), []
    saved = read_model(model)
    backend = inference_backend(device_for(names, device, precision), nj, precision, brief=len(names) <= FEW_FILES)
    job, threads = Recognizer(saved, backend).classify, nj or usable_cores()
    if len(names) >= 2 * threads and backend.alone():
        own = per_thread(lambda: Recognizer(saved, backend.alone() or backend))
        predictions = each_file(names, lambda name: own().classify(name), "classifying", skip_bad, threads)
    else:
        predictions = each_file(names, job, "classifying", skip_bad)
    for name, prediction in predictions:
        ranked = list(prediction.probabilities.items())[:top]
        first = (unknown if unknown and not prediction.known else prediction.label, prediction.probability)
        if as_json:
            verdict = {"label": first[0], "probability": first[1], "familiarity": prediction.familiarity}
            entries = [{"label": label, "probability": probability} for label, probability in ranked]
            lines.append(json.dumps({"path": name, **verdict, "known": prediction.known, "top": entries}))
        else:
            lines.append(
                "\t".join([cell(name), *(f"{cell(label)}\t{share:.4f}" for label, share in [first, *ranked[1:]])])
            )
    print_text("".join(f"{line}\n" for line in lines))
