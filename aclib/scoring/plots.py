"""The papers' figures."""

import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from aclib.core.errors import AclibError
from aclib.io.atomic import binary_output
from aclib.scoring.embeddings import Embeddings

FORMATS = ("png", "pdf", "svg")
PLAIN_TEXT: Any = {"text.parse_math": False}  # a label such as $x$ stays text
MARKERS = "os^DvP<>Xh"  # one for each ten classes, as the colours come round again


@matplotlib.rc_context(PLAIN_TEXT)
def plot_embeddings(panels: Sequence[Embeddings], titles: Sequence[str], path: Path) -> None:
    legend_columns = math.ceil(len(panels[0].classes) / 18)
    figure = Figure(figsize=(4.3 * len(panels) + 2 * legend_columns, 4.5), layout="constrained")
    for axes, original, title in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, titles, strict=True):
        flat = original.in_unit_square()
        handles = [
            axes.scatter(
                *flat.points[flat.labels == n].T, 14, f"C{n % 10}", marker=MARKERS[n // 10 % 10], alpha=0.7, lw=0
            )
            for n in range(len(flat.classes))
        ]
        handles.append(axes.scatter(*flat.centroids.T, 150, "black", marker="*", edgecolors="white", lw=0.7))
        axis = "principal component" if original.points.shape[1] > 2 else "dimension"
        axes.set(title=title, xlabel=f"{axis} 1, scaled", ylabel=f"{axis} 2, scaled")
    figure.legend(
        handles, [*panels[0].classes, "centroid"], loc="outside right center", ncols=legend_columns, frameon=False
    )
    save_figure(figure, path)


@matplotlib.rc_context(PLAIN_TEXT)
def plot_distances(embeddings: Embeddings, path: Path) -> None:
    count = len(embeddings.classes)
    columns = min(count, 5)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(3 * columns, 2.3 * rows + 0.9), layout="constrained")
    distances = [embeddings.distances(label) for label in range(count)]
    edges = np.linspace(0, max(max(own.max(), other.max()) for own, other in distances) or 1, 41).tolist()
    for label, both in enumerate(distances):
        axes = figure.add_subplot(rows, columns, label + 1, title=embeddings.classes[label])
        for values, name in zip(both, ("to the own centroid", "to the other centroids"), strict=True):
            axes.hist(values, edges, weights=np.full(len(values), 100 / len(values)), alpha=0.65, label=name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("Euclidean distance")
    figure.supylabel("share of distances (%)")
    save_figure(figure, path)


@matplotlib.rc_context(PLAIN_TEXT)
def plot_context_sweep(curves: Mapping[str, Mapping[int, float]], path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="frames of context", ylabel="frame accuracy (%)")
    for (name, curve), marker in zip(curves.items(), MARKERS, strict=False):
        axes.plot(sorted(curve), [curve[context] for context in sorted(curve)], marker=marker, label=name)
    axes.set_xticks(sorted({context for curve in curves.values() for context in curve}))
    axes.grid(alpha=0.3)
    axes.legend()
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    if (form := path.suffix[1:].lower()) not in FORMATS:
        raise AclibError(f"{path}: a figure's name ends in .{', .'.join(FORMATS)}")
    figure.savefig(image := io.BytesIO(), format=form, dpi=130)
    with binary_output(path) as file:
        file.write(image.getvalue())
