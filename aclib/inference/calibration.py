"""A model's temperature and rejection threshold, from other models' answers for data that they never saw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aclib.backend.base import Backend
from aclib.backend.cpu.losses import CpuLosses
from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log, tracked
from aclib.io.model import Model
from aclib.io.records import EVIDENCE, StepRecord, Table
from aclib.steps import provenance
from aclib.steps.chain import Chain
from aclib.steps.pipeline import build_steps, missing_steps

REJECTED_SHARE = 0.1  # of the held-out clips that were classified rightly
LEEWAY = 0.9  # a sound within a recording is less typical than a clip of it
HIGHEST_THRESHOLD = 0.7  # where classes are easy, held-out clips are all typical, and real recordings less so
UNCALIBRATED_THRESHOLDS = {"cnn": 0.6, "mlp": 0.5, "gmm": 0.0}
TEMPERATURES = np.geomspace(0.02, 50, 241)


@dataclass(frozen=True)
class Answer:
    scores: np.ndarray  # mean log scores of the classes
    familiarity: float  # with the class of the highest score
    truth: int


def rejection_threshold(record: StepRecord) -> float:
    return float(record.history.get("calibration", {}).get("familiarity", UNCALIBRATED_THRESHOLDS[record.kind]))


def held_out_answers(model: Model, table: Table, labels: Mapping[str, str], backend: Backend) -> Iterator[Answer]:
    classes = model.last.options["classes"]
    if unknown := sorted(set(labels.values()) - set(classes)):
        raise AclibError(f"{model.path} does not know the classes {name_some(unknown)}")
    records = missing_steps(table.header, table.name, model)[1]
    chain = Chain(build_steps([*records[:-1], model.last.tempered(1).with_options(output=EVIDENCE)], backend))
    trained = provenance.pairs_in(model.steps, provenance.FITTED, provenance.PRETRAINED)
    for utterance in tracked(table.only(labels).utterances, model.path, len(labels), "utterances"):
        label = labels[utterance.key]
        if provenance.is_among(trained, utterance.source, label):
            raise AclibError(f"{model.path} was trained on the source recording of {utterance.key}")
        scores, familiarities = np.split(chain.frames_of(utterance).mean(axis=0, dtype=np.float64), 2)
        yield Answer(scores, float(familiarities[scores.argmax()]), classes.index(label))


def calibrated(record: StepRecord, answers: Sequence[Answer]) -> StepRecord:
    right = [answer.familiarity for answer in answers if answer.scores.argmax() == answer.truth]
    if not right:
        raise AclibError("no held-out clip was classified rightly, so there is nothing to calibrate on")
    # Platt's softened targets, so that a few clips without a mistake do not ask for certainty.
    doubt = 1 / (len(answers) + 2)
    losses = sum(_losses(answer, doubt) for answer in answers)
    temperature = round(float(TEMPERATURES[np.argmin(losses)]), 4)
    threshold = round(float(np.clip(LEEWAY * np.quantile(right, REJECTED_SHARE), 0, HIGHEST_THRESHOLD)), 4)
    log.info("from %d held-out clips: temperature %g, least familiarity %g", len(answers), temperature, threshold)
    history = record.history | {"calibration": {"clips": len(answers), "familiarity": threshold}}
    return replace(record.tempered(temperature), history=history)


def _losses(answer: Answer, doubt: float) -> np.ndarray:
    """The cross-entropy at each temperature."""
    logs = answer.scores / TEMPERATURES[:, None]
    CpuLosses().log_softmax(logs)
    return -(1 - doubt) * logs[:, answer.truth] - doubt * logs.mean(axis=1)
