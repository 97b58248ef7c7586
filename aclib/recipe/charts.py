"""The report's charts, as SVG images that go inside the page."""

import base64
import functools
import io
import operator
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from aclib.scoring.scores import Curve, Excerpt

INK = "#808080"  # legible on a light and on a dark page
MARKED, DETECTED = "#3b82f6", "#ea580c"
CLASS_CURVES = 8
TIMELINE_CLASSES = 12
LONGEST_NAME = 28
STYLE: Any = {
    "text.parse_math": False,  # a label such as $x$ stays text
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "aclib",  # so that the same results give the same page
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
} | dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), INK)


@dataclass
class Chart:
    description: str
    address: str = ""  # a data URL


def fold_spread(values: Mapping[str, Sequence[float]], metric: str) -> Chart:
    """Draw a row for each system, with a dot for each fold."""
    with _drawing(f"{metric} by fold", 6.5, 0.7 + 0.28 * len(values)) as (figure, chart):
        axes = figure.add_subplot(xlim=(0, 100), ylim=(len(values) - 0.5, -0.5), xlabel=f"{metric} of each fold (%)")
        for row, own in enumerate(values.values()):
            axes.plot(own, [row] * len(own), "o", color=MARKED, alpha=0.6, clip_on=False)
        axes.set_yticks(range(len(values)), list(values))
    return chart


def learning_curves(panels: Mapping[str, Mapping[str, Sequence[float]]]) -> Chart:
    """Draw a panel for each measure, with a line through each fold's epochs."""
    with _drawing("learning curves", 1 + 4.2 * len(panels), 2.7) as (figure, chart):
        for axes, (title, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            for fold, values in lines.items():
                axes.plot(
                    range(1, len(values) + 1), values, marker="o" if len(values) == 1 else "", label=f"fold {fold}"
                )
            axes.set(title=title, xlabel="epoch")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return chart


def precision_recall(curves: Mapping[str, Curve]) -> Chart:
    """Draw all classes together, and those with the most events."""
    commonest = sorted((label for label in curves if curves[label].events), key=lambda label: -curves[label].events)
    with _drawing("precision against recall", 7.2, 4) as (figure, chart):
        axes = figure.add_subplot(xlim=(0, 101), ylim=(0, 101), xlabel="recall (%)", ylabel="precision (%)")
        pooled = functools.reduce(operator.add, curves.values())
        lines = axes.step(*_best_precisions(pooled), color=INK, linewidth=3, zorder=3)
        for label in commonest[:CLASS_CURVES]:
            lines += axes.step(*_best_precisions(curves[label]), linewidth=1.2)
        names = ["all classes", *(f"{_short(label)} ({curves[label].events})" for label in commonest[:CLASS_CURVES])]
        figure.legend(lines, names, loc="outside right center")
    return chart


def timelines(shown: Sequence[Excerpt]) -> Chart:
    """Draw a row for each class, with the marked events above the detected ones."""
    classes = [_classes_in(timeline) for timeline in shown]
    heights = [0.1 + 0.3 * len(own) for own in classes]
    with _drawing("marked and detected events", 9.5, 0.5 + sum(heights) + 0.55 * len(shown)) as (figure, chart):
        panels = figure.subplots(len(shown), squeeze=False, height_ratios=heights)[:, 0]
        for axes, timeline, own in zip(panels, shown, classes, strict=True):
            _draw_timeline(axes, timeline, own)
        panels[-1].set_xlabel("seconds")
        keys = [Patch(color=MARKED, label="marked"), Patch(color=DETECTED, label="detected")]
        figure.legend(handles=keys, loc="outside upper right", ncols=2)
    return chart


def _draw_timeline(axes: Axes, timeline: Excerpt, classes: Sequence[str]) -> None:
    for row, label in enumerate(classes):
        for events, top, colour in (
            (timeline.reference, row - 0.36, MARKED),
            (timeline.detected, row + 0.02, DETECTED),
        ):
            spans = [(event.onset, event.offset - event.onset) for event in events if event.label == label]
            axes.broken_barh(spans, (top, 0.34), color=colour, linewidth=0.4)
    hidden = len({event.label for event in (*timeline.reference, *timeline.detected)}) - len(classes)
    title = timeline.recording + (f" ({hidden} more classes are not drawn)" if hidden else "")
    axes.set(title=title, xlim=(timeline.onset, timeline.offset), ylim=(len(classes) - 0.5, -0.5))
    axes.set_yticks(range(len(classes)), [_short(label) for label in classes])
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.grid(axis="y", visible=False)


def _classes_in(timeline: Excerpt) -> list[str]:
    """Return the classes that were marked, and then those that were only detected."""
    sides = (sorted({event.label for event in events}) for events in (timeline.reference, timeline.detected))
    return list(dict.fromkeys(label for side in sides for label in side))[:TIMELINE_CLASSES]


def _best_precisions(curve: Curve) -> tuple[list[float], list[float]]:
    """Return recalls, and for each the best precision of any threshold that reaches it.

    Recall also falls at low thresholds, where detections run together, so the plain curve would double back.
    """
    best: list[tuple[float, float]] = []
    for recall, precision in sorted(curve.points(), reverse=True):
        if not best or precision > best[-1][1]:
            best.append((recall, precision))
    if not best:
        return [], []
    points = [(0.0, best[-1][1]), *reversed(best), (best[0][0], 0.0)]
    return [recall for recall, _ in points], [precision for _, precision in points]


def _short(label: str) -> str:
    return label if len(label) <= LONGEST_NAME else label[: LONGEST_NAME - 1] + "…"


@contextmanager
def _drawing(description: str, width: float, height: float) -> Iterator[tuple[Figure, Chart]]:
    """Yield a figure of this size in inches, and a chart that gets its image when the block ends."""
    chart = Chart(description)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only matplotlib's own font lacks it
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure, chart
        figure.savefig(image := io.BytesIO(), format="svg", transparent=True, metadata={"Date": None})
    chart.address = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
