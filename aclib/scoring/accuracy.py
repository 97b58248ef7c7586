"""Frame and clip accuracy, per class and in a confusion matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.io.records import Table
from aclib.steps import provenance

MISTAKES_KEPT = 20


@dataclass(frozen=True)
class Confusions:
    """Counts, with true classes as rows and answers as columns."""

    classes: tuple[str, ...]
    frames: np.ndarray
    clips: np.ndarray
    mistakes: Sequence[dict[str, Any]]  # the most confident

    def summary(self) -> dict[str, Any]:
        """Everything in percent, ready for JSON."""
        present = np.flatnonzero(self.clips.sum(axis=1))
        counts = {"frame": self.frames, "clip": self.clips}
        recalls = {unit: 100 * m.diagonal() / np.maximum(m.sum(axis=1), 1) for unit, m in counts.items()}
        return {
            **{f"{unit}_accuracy": 100 * float(m.trace() / m.sum()) for unit, m in counts.items()},
            **{f"{unit}_mean_recall": float(recalls[unit][present].mean()) for unit in counts},
            **{f"{unit}s": int(m.sum()) for unit, m in counts.items()},
            "classes": list(self.classes),
            "per_class": {
                self.classes[index]: {f"{unit}_accuracy": float(recalls[unit][index]) for unit in counts}
                | {f"{unit}s": int(m[index].sum()) for unit, m in counts.items()}
                for index in present
            },
            **{f"{unit}_confusion": m.tolist() for unit, m in counts.items()},
            "mistakes": self.mistakes,
        }


def count_confusions(
    table: Table, labels: Mapping[str, str], classes: Sequence[str] = (), allow_seen: bool = False
) -> Confusions:
    classes = _classes_of(table, tuple(classes))
    if unknown := sorted(set(labels.values()) - set(classes)):
        raise AclibError(f"{table.name} has no scores for the classes {name_some(unknown)}")
    number_of = {label: number for number, label in enumerate(classes)}
    trained = provenance.pairs_in(table.header.steps, provenance.FITTED, provenance.PRETRAINED)
    held_out = provenance.pairs_in(table.header.steps, provenance.HELD_OUT)
    frames, clips = (np.zeros((len(classes), len(classes)), np.int64) for _ in range(2))
    seen, mistakes, validated = [], [], 0
    for utterance in table.only(labels).utterances:
        label = labels[utterance.key]
        if provenance.is_among(trained, utterance.source, label):
            seen.append(utterance.key)
        validated += (utterance.source, label) in held_out
        scores = utterance.frames
        frames[number_of[label]] += np.bincount(scores.argmax(axis=1), minlength=len(classes))
        logs = _as_logs(scores).mean(axis=0, dtype=np.float64)
        clips[number_of[label], logs.argmax()] += 1
        if (answer := classes[logs.argmax()]) != label:
            probability = float(1 / np.exp(logs - logs.max()).sum())
            mistakes.append({"key": utterance.key, "label": label, "answer": answer, "probability": probability})
    if seen and not allow_seen:
        raise AclibError(
            f"{table.name}: the model or an earlier stage was trained on the source recordings of {len(seen)} keys "
            f"({name_some(seen)}); score other recordings, or give --allow-seen"
        )
    if validated:
        log.warning("%d keys come from recordings that chose the model's epoch, which flatters the result", validated)
    mistakes.sort(key=lambda mistake: -mistake["probability"])
    return Confusions(classes, frames, clips, mistakes[:MISTAKES_KEPT])


def _classes_of(table: Table, given: tuple[str, ...]) -> tuple[str, ...]:
    header = table.header
    if header.steps and not given and header.steps[-1].options.get("output") in (None, "embeddings"):
        raise AclibError(f"{table.name} holds features, not class scores; run nnet-forward or gmm-llr on it")
    if not (given or header.columns):
        raise AclibError(f"{table.name} has no column names; give the classes in column order with --classes")
    if given and header.columns and given != header.columns:
        raise AclibError(f"{table.name} names its columns {name_some(header.columns)}, which --classes contradicts")
    if given and not len(given) == len(set(given)) == header.width:
        raise AclibError(f"{table.name} has {header.width} columns, and --classes must name each once")
    return given or header.columns


def _as_logs(scores: Matrix) -> Matrix:
    """Posteriors become logs; log posteriors and likelihood ratios already are."""
    if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=0.05):
        return np.log(np.maximum(scores, np.finfo(np.float32).smallest_subnormal))
    return scores
