"""Figures along time: features, and what a model hears in a recording."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from aclib.core.arrays import Matrix
from aclib.core.events import Event
from aclib.io.records import Header, Utterance
from aclib.scoring.plots import PLAIN_TEXT, save_figure

MOST_COLUMNS, MOST_NAMED_ROWS, MOST_CLASSES = 3000, 30, 20
SPECTRUM_RANGE = 18  # in the natural log of power: about 80 dB


@matplotlib.rc_context(PLAIN_TEXT)
def plot_features(header: Header, utterances: Sequence[Utterance], path: Path) -> None:
    figure = Figure(figsize=(10, 0.6 + 2.8 * len(utterances)), layout="constrained")
    for axes, utterance in zip(figure.subplots(len(utterances), squeeze=False)[:, 0], utterances, strict=True):
        span = (utterance.start, utterance.start + len(utterance.frames) * header.frame_shift)
        figure.colorbar(_draw_matrix(axes, utterance.frames, span), pad=0.01)
        axes.set(title=utterance.key, xlabel="seconds", ylabel="value")
        if 0 < len(header.columns) <= MOST_NAMED_ROWS:
            axes.set_yticks(range(header.width), header.columns, fontsize=7)
    save_figure(figure, path)


@matplotlib.rc_context(PLAIN_TEXT)
def plot_timeline(
    title: str, spectra: Matrix, posteriors: Matrix, events: Sequence[Event], classes: Sequence[str], seconds: float,
    path: Path,
) -> None:  # fmt: skip
    """Of many classes, those with events and then the likeliest are shown."""
    found = {event.label for event in events}
    ranks = np.lexsort((-posteriors.max(axis=0, initial=0), [label not in found for label in classes]))
    shown = sorted(ranks[: max(MOST_CLASSES, len(found))].tolist())
    names, height = [classes[number] for number in shown], 0.4 + 0.19 * len(shown)
    figure = Figure(figsize=(11, 3.3 + 2 * height), layout="constrained")
    top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=(2.4, height, height))
    _draw_matrix(top, spectra, (0, seconds)).set_clim(spectra.max() - SPECTRUM_RANGE, spectra.max())
    top.set(title=title, ylabel="mel band")
    image = _draw_matrix(middle, posteriors[:, shown], (0, seconds))
    image.set(cmap="Blues", clim=(0, 1))
    figure.colorbar(image, pad=0.01, label="posterior")
    for row, name in enumerate(names):
        spans = [(event.onset, event.offset - event.onset) for event in events if event.label == name]
        bottom.broken_barh(spans, (row - 0.4, 0.8), color=f"C{row % 10}")
    for axes in (middle, bottom):
        axes.set_yticks(range(len(names)), names, fontsize=8)
        axes.set_ylim(len(names) - 0.5, -0.5)
    bottom.set(xlabel="seconds", ylabel="events")
    bottom.grid(alpha=0.25)
    save_figure(figure, path)


def _draw_matrix(axes: Axes, frames: Matrix, span: tuple[float, float]) -> AxesImage:
    """A long one shrinks to its maxima, so that short sounds stay visible."""
    if len(frames) > MOST_COLUMNS:
        frames = np.maximum.reduceat(frames, np.arange(MOST_COLUMNS) * len(frames) // MOST_COLUMNS)
    extent = (*span, -0.5, frames.shape[1] - 0.5)
    return axes.imshow(frames.T, "magma", aspect="auto", origin="lower", extent=extent, interpolation="nearest")
