"""Scoring a table of class scores against the labels of its clips, none of which the model may have trained on."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.core.targets import Targets, class_name, is_background
from aclib.corpus.datadir import read_data_dir, stretches_of
from aclib.corpus.label_files import read_tags
from aclib.io.records import Header, Table, Utterance
from aclib.io.text import clean, read_text
from aclib.scoring.accuracy import Confusions
from aclib.scoring.scores import Scores
from aclib.scoring.tags import score_tags
from aclib.steps.provenance import Seen


@dataclass(frozen=True)
class Truth:
    """Each key's labels, and the groups of keys that tags are judged on."""

    labels: Mapping[str, tuple[str, ...]]
    groups: Sequence[tuple[Sequence[str], Targets]]  # a clip alone, or with timed labels the clips of a stretch
    is_timed: bool = False

    @classmethod
    def read(cls, path: str | Path) -> "Truth":
        """Read a label file or a data directory."""
        if not Path(path).is_dir():
            labels = read_tags(path)
            return cls(labels, [([key], Targets.of_labels(own)) for key, own in labels.items()])
        data = read_data_dir(path, need_labels=True)
        groups = [(stretch.keys, stretch.targets) for stretch in stretches_of(data)]
        return cls({clip.key: clip.labels for clip in data.clips}, groups, data.is_timed)

    @property
    def has_one_label_each(self) -> bool:
        return all(len(own) == 1 for own in self.labels.values())


def score_clips(table: Table, truth: Truth, classes: Sequence[str] = (), allow_seen: bool = False) -> Scores:
    """Return accuracies where each clip has one class, and tag figures for several labels or a sigmoid head.

    `classes` names the columns of a table that has no names of its own.
    """
    classes = [class_name(name) for name in _classes_of(table, tuple(classes))]
    utterances = _unseen(table, truth.labels, allow_seen)
    is_sigmoid = _has_sigmoid_head(table.header)
    unknown = sorted({label for own in truth.labels.values() for label in own} - set(classes))
    if truth.has_one_label_each and not is_sigmoid:
        if unknown:
            message = f"{table.name} has no scores for the classes {name_some(unknown)}"
            # Among timed events, a class too rare to be in the training data is usual.
            if not truth.is_timed or all(label in unknown for (label,) in truth.labels.values()):
                raise AclibError(message)
            log.warning("%s; their clips count as mistakes", message)
        return _accuracy(utterances, truth, [*classes, *unknown])

    pool = _maximum if is_sigmoid else _clip_posteriors
    probabilities = {utterance.key: pool(utterance) for utterance in utterances}
    scores = _tag_scores(table.name, probabilities, truth, classes)
    if truth.has_one_label_each and not truth.is_timed and not unknown:
        confusions = Confusions(classes)
        for key, own in probabilities.items():
            confusions.add_clip(key, truth.labels[key][0], own)
        scores |= confusions.scores()
    return scores


def read_class_names(given: str) -> list[str]:
    """Read `a,b,c`, or a file with one class per line."""
    names = read_text(given).split("\n") if os.path.isfile(given) else given.split(",")
    return [clean(name) for name in names if name.strip()]


def _accuracy(utterances: Iterator[Utterance], truth: Truth, classes: Sequence[str]) -> Scores:
    confusions = Confusions(classes)
    for utterance in utterances:
        (label,) = truth.labels[utterance.key]
        confusions.add_frames(label, utterance.frames.argmax(axis=1))
        confusions.add_clip(utterance.key, label, _clip_posteriors(utterance))
    return confusions.scores()


def _tag_scores(name: str, probabilities: Mapping[str, np.ndarray], truth: Truth, classes: Sequence[str]) -> Scores:
    groups = [(keys, targets) for keys, targets in truth.groups if keys]
    if len(groups) < len(truth.groups):
        log.warning("%d stretches hold no clip, and so have no scores", len(truth.groups) - len(groups))
    present = {label for _, targets in groups for label in targets.labels}
    if not present:
        raise AclibError("the labels hold nothing but background, so there is nothing to rank")
    if lacking := sorted(present - set(classes)):
        message = f"{name} has no scores for the classes {name_some(lacking)}"
        if len(lacking) == len(present):
            raise AclibError(message)
        log.warning("%s; they count as never found", message)
    sounds = [number for number, label in enumerate(classes) if not is_background(label)]
    rows = np.array([np.max([probabilities[key] for key in keys], axis=0)[sounds] for keys, _ in groups])
    scores = score_tags(rows, [classes[number] for number in sounds], [targets for _, targets in groups])
    return scores | Scores(classes=list(classes))


def _unseen(table: Table, labels: Mapping[str, tuple[str, ...]], allow_seen: bool) -> Iterator[Utterance]:
    """Yield the labelled utterances, and fail at the end if any comes from a recording that was trained on."""
    recordings = Seen(table.header.steps)
    seen, validated = [], 0
    for utterance in table.only(labels).utterances:
        if any(recordings.includes(utterance.source, label) for label in labels[utterance.key]):
            seen.append(utterance.key)
        validated += any((utterance.source, label) in recordings.held_out for label in labels[utterance.key])
        yield utterance
    if seen and not allow_seen:
        raise AclibError(
            f"{table.name}: the model or an earlier stage was trained on the source recordings of {len(seen)} keys "
            f"({name_some(seen)}); score other recordings, or give --allow-seen"
        )
    if validated:
        log.warning("%d keys come from recordings that chose the model's epoch, which flatters the result", validated)


def _has_sigmoid_head(header: Header) -> bool:
    head = header.steps[-1].options.get("head") if header.steps else None
    return isinstance(head, dict) and head.get("kind") == "sigmoid"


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


def _maximum(utterance: Utterance) -> np.ndarray:
    """Return each class's highest probability in any frame: `(classes,)`."""
    return np.max([block.max(axis=0) for block in utterance.blocks()], axis=0)


def _clip_posteriors(utterance: Utterance) -> np.ndarray:
    """Return the softmax of the frames' mean log scores: `(classes,)`."""
    logs = _as_logs(utterance.frames).mean(axis=0, dtype=np.float64)
    odds = np.exp(logs - logs.max())
    return odds / odds.sum()


def _as_logs(scores: Matrix) -> Matrix:
    """Posteriors become logs; log posteriors and likelihood ratios already are."""
    if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=0.05):
        return np.log(np.maximum(scores, np.finfo(np.float32).smallest_subnormal))
    return scores
