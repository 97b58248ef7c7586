"""A model's temperature and rejection threshold, from other models' answers for data that they never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aclib.backend.base import Backend
from aclib.backend.cpu.losses import CpuLosses
from aclib.core.errors import AclibError
from aclib.core.progress import log, tracked
from aclib.inference.rules.rule import HeldOut
from aclib.io.records import StepRecord
from aclib.steps.history import Calibration, History

REJECTED_SHARE = 0.1  # of the held-out clips that were classified rightly
LEEWAY = 0.9  # a sound within a recording is less typical than a clip of it
HIGHEST_THRESHOLD = 0.7  # where classes are easy, held-out clips are all typical, and real recordings less so
TEMPERATURES = np.geomspace(0.02, 50, 241)


@dataclass(frozen=True)
class Answer:
    scores: np.ndarray  # mean log scores of the classes
    familiarity: float  # with the class of the highest score
    truth: int


def held_out_answers(fold: HeldOut, backend: Backend) -> Iterator[Answer]:
    data, chain = fold.data, fold.chain(backend)
    clips = zip(data.positions.tolist(), data.class_numbers.tolist(), strict=True)
    for position, truth in tracked(clips, fold.model.path, len(data), "utterances"):
        utterance = data.archive.whole(position)
        rows = chain.frames_of(utterance).astype(np.float64)
        weights = chain.steps[0].frame_weights(utterance.frames)[:: chain.stride][: len(rows)]
        scores, familiarities = np.split(np.average(rows, axis=0, weights=weights), 2)
        yield Answer(scores, float(familiarities[scores.argmax()]), truth)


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
    history = replace(History.of(record), calibration=Calibration(len(answers), threshold))
    return replace(record.tempered(temperature), history=history.saved())


def _losses(answer: Answer, doubt: float) -> np.ndarray:
    """Return the cross-entropy at each temperature."""
    logs = answer.scores / TEMPERATURES[:, None]
    CpuLosses().log_softmax(logs)
    return -(1 - doubt) * logs[:, answer.truth] - doubt * logs.mean(axis=1)
