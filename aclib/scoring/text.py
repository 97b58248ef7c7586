"""Results as plain text and Markdown."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from aclib.scoring.scores import Scores


def aligned(rows: Sequence[Sequence[object]]) -> str:
    """Columns of text, the first to the left and the rest to the right."""
    cells = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in cells
    )


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def markdown_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [
        [f"{c:.1f}" if isinstance(c, float) else escape_markdown(str(c)) for c in row] for row in [headings, *rows]
    ]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def describe_scores(scores: Scores) -> str:
    """Return what `score` and `score-detector` print."""
    parts = _accuracy_parts(scores) if scores.clip_confusion else []
    if scores.overall.hours is not None:
        headings = ["detection", "segment F1 %", "event F1 %", "PSDS %", "false alarms/h", "events"]
        names = ("segment_f1", "event_f1", "psds", "false_alarms_per_hour", "events")
        parts.append(aligned([headings, *_rows_by_class(scores, names)]))
    if scores.overall.map is not None:
        rows = _rows_by_class(scores, ("map", "auc", "lwlrap", "tagged"))
        parts.append(aligned([["tags", "mAP %", "AUC %", "lwlrap %", "clips"], *rows]))
    return "\n\n".join(parts)


def _rows_by_class(scores: Scores, names: Sequence[str]) -> list[list[object]]:
    """Return a row for all classes together, and one for each class that has any of these figures."""
    named = [(label, own.as_json()) for label, own in [("all classes", scores.overall), *scores.per_class.items()]]
    return [[label, *(own.get(name, "-") for name in names)] for label, own in named if own.keys() & set(names)]


def _accuracy_parts(scores: Scores) -> list[str]:
    overall = scores.overall.as_json()
    units = ("frame", "clip") if scores.frame_confusion else ("clip",)
    totals = [
        f"{unit} accuracy: {overall[f'{unit}_accuracy']:.2f}% of {overall[f'{unit}s']} {unit}s "
        f"(mean recall {overall[f'{unit}_mean_recall']:.2f}%)"
        for unit in units
    ]
    per_class = [
        [label, *(getattr(own, f"{unit}_accuracy") for unit in units), own.clips]
        for label, own in scores.per_class.items()
    ]
    numbers = range(1, len(scores.classes) + 1)
    confusion = [
        [f"{number} {label}", *row]
        for number, label, row in zip(numbers, scores.classes, scores.clip_confusion or (), strict=True)
    ]
    return [
        "\n".join(totals),
        aligned([["class", *(f"{unit} %" for unit in units), "clips"], *per_class]),
        aligned([["clips: true \\ answer", *numbers], *confusion]),
    ]


def describe_detection(summary: Mapping[str, Any]) -> str:
    def row(name: str, figures: Mapping[str, Any]) -> list[object]:
        values = (figures.get(key, "") for key in ("precision", "recall", "f1", "error_rate"))
        return [name, *("-" if value is None else value for value in values)]

    return "\n\n".join(
        aligned(
            [
                [kind.replace("_", "-"), "precision %", "recall %", "F1 %", "error rate"],
                row("all classes", figures),
                *(row(label, own) for label, own in figures["per_class"].items()),
            ]
        )
        for kind, figures in summary.items()
    )
