from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("calibrate")
@click.option(
    "--fold",
    "folds",
    type=(str, str),
    metavar="MODEL LABELS",
    multiple=True,
    required=True,
    help="A model of the same system, and keys of FEATS that it was not trained on. May be repeated.",
)
@click.option(
    "--precision", type=options.NumberRange(0, 1), help="sed: aim at this share of right detections, not at F1."
)
@click.option(
    "--false-alarms", type=options.NOT_NEGATIVE, help="sed: aim at no more than so many false alarms an hour."
)
@options.device
@options.allow_commands
@click.argument("feats")
@click.argument("source", metavar="IN_MODEL")
@click.argument("target", metavar="OUT_MODEL")
def command(
    feats: str, source: str, target: str, folds: tuple[tuple[str, str], ...], allow_commands: bool, **settings: Any
) -> None:
    """Give a model honest probabilities, and a threshold for sounds unlike any class.

    A sed model gets a threshold and smoothing for each class. All come from held-out predictions: of the folds' models,
    or of the model itself.

    \b
    Example:
      aclib calibrate --fold final.mdl valid/utt2label logmel.h5 final.mdl calibrated.mdl
    """
    from aclib.backend import inference_backend
    from aclib.inference.calibration import calibrate
    from aclib.inference.options import Aim
    from aclib.io.model import check_model_output, read_model, write_model
    from aclib.io.tables import random_access

    aim = options.taken(Aim, settings)
    check_model_output(target)
    model = read_model(source)
    held_out = [(read_model(path), labels) for path, labels in folds]
    with random_access(feats, allow_commands) as archive:
        write_model(target, calibrate(model, held_out, archive, inference_backend(**settings), aim).steps)
