"""Predictions as lines of text."""

import json

from aclib.inference.prediction import Prediction
from aclib.io.tsv import cell


def as_tsv(name: str, prediction: Prediction, top: int, unknown: str | None) -> str:
    """A detector's line has every tag that is present, where a classifier's has the `top` likeliest classes."""
    if prediction.tags is None:
        runners_up = _likeliest(prediction, top)[1:]
    else:
        runners_up = [(tag, prediction.probabilities[tag]) for tag in prediction.tags[1:]]
    answers = [(_label(prediction, unknown), prediction.probability), *runners_up]
    return "\t".join([cell(name), *(f"{cell(label)}\t{probability:.4f}" for label, probability in answers)]) + "\n"


def as_json(name: str, prediction: Prediction, top: int, unknown: str | None) -> str:
    fields = {
        "path": name,
        "label": _label(prediction, unknown),
        "probability": prediction.probability,
        "familiarity": prediction.familiarity,
        "known": prediction.known,
        "top": [{"label": label, "probability": probability} for label, probability in _likeliest(prediction, top)],
    }
    tags = {} if prediction.tags is None else {"tags": prediction.tags}
    return json.dumps(fields | tags) + "\n"


def _label(prediction: Prediction, unknown: str | None) -> str:
    return unknown if unknown and not prediction.known else prediction.label


def _likeliest(prediction: Prediction, top: int) -> list[tuple[str, float]]:
    return [] if prediction.is_silence else list(prediction.probabilities.items())[:top]
