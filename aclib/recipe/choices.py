"""Choices that a recipe makes on its held-out scores."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aclib.core.errors import AclibError
from aclib.io.text import read_text


def read_scores(path: Path) -> dict[str, Any]:
    try:
        scores: dict[str, Any] = json.loads(read_text(path))
        float(scores["frame_accuracy"]), dict(scores["per_class"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise AclibError(f"{path}: not the output of score --json") from None
    return scores


def top_classes(path: Path, count: int) -> list[str]:
    """By frame accuracy. Classes with nothing held out to judge them by come last."""
    scores = read_scores(path)
    accuracy = {label: figures["frame_accuracy"] for label, figures in scores["per_class"].items()}
    return sorted(scores["classes"], key=lambda label: -accuracy.get(label, -1))[:count]


def best_of(paths: Sequence[Path]) -> Path:
    return max(paths, key=lambda path: read_scores(path)["frame_accuracy"])
