"""The tables and figures of the two papers, from whichever of their runs an experiment has."""

import re
import statistics
from collections.abc import Callable, Mapping

from aclib.io.model import read_model
from aclib.nnet.step import layout_of
from aclib.recipe.results import Experiment, Run
from aclib.recipe.workspace import CONTEXT_FIGURE
from aclib.scoring.text import markdown_table

FRAME = "frame_accuracy"
NETWORK_CELL = re.compile(r"context(\d+)-dct(\d+)-(\d+)x(\d+)-(random|rbm)")
LAMBDAS = ("0.1", "0.01", "0.005", "0.001", "0.0001")
# System, its name in the paper, context window, DCT, RBM, hierarchy.
TABLE_4 = (
    ("gmm", "Baseline GMM", 5, "no", "no", "no"),
    ("nn", "Baseline NN", 9, "no", "no", "no"),
    ("dnn", "DNN", 49, "yes", "yes", "no"),
    ("hdnn", "H-DNN", 49, "yes", "yes", "yes"),
)


def hierarchical_dnn(experiment: Experiment) -> list[str]:
    cells = experiment.cells()
    networks = {match.groups(): cells[name].mean(FRAME) for name in cells if (match := NETWORK_CELL.fullmatch(name))}
    sweeps = [*_baselines(experiment), *_context_sweep(experiment, cells, networks), *_dct(networks), *_sizes(networks)]
    return [*(sweeps if networks else []), *_systems(experiment.systems), *_concepts(experiment.systems)]


def centroid_cnn(experiment: Experiment) -> list[str]:
    valid, test = experiment.cells("valid"), experiment.cells("test")
    methods = {"baseline": "Baseline"} | {f"{m}-only": f"Distance-based softmax ({m})" for m in ("l2", "inner")}
    methods |= {f"{m}-{weight}": f"{m}, lambda {weight}" for m in ("l2", "inner") for weight in LAMBDAS}
    rows = [
        [title, valid[name].mean("clip_accuracy"), test[name].mean("clip_accuracy"), ", ".join(test[name].folds)]
        for name, title in methods.items()
        if name in valid and name in test
    ]
    parts = ["## Table 1: clip accuracy", markdown_table(["method", "valid", "test", "folds"], rows)] if rows else []
    for figure in sorted(experiment.folder.glob("figures/fold*/figure*.png")):
        parts.append(f"![{figure.stem} of {figure.parent.name}]({figure.relative_to(experiment.folder)})")
    return parts


PAPERS: dict[str, Callable[[Experiment], list[str]]] = {"hdnn": hierarchical_dnn, "cnn": centroid_cnn}
Networks = Mapping[tuple[str, ...], float]


def _baselines(experiment: Experiment) -> list[str]:
    rows = []
    for name, title in (("gmm-deltas", "GMM, deltas"), ("gmm", "GMM, 5 frames"), ("nn", "NN, 9 frames")):
        if run := experiment.systems.get(name):
            step = read_model(run.first.model).last
            size = step.options.get("components") or "x".join(map(str, layout_of(step).option_of("hidden", "units")))
            rows.append([title, step.input_width, size, step.history["settings"].get("passes", ""), run.mean(FRAME)])
    return ["## Table 1: baselines", markdown_table(["system", "inputs", "size", "passes", "frame accuracy"], rows)]


def _context_sweep(experiment: Experiment, cells: Mapping[str, Run], networks: Networks) -> list[str]:
    curves = {
        "NN": {int(key[0]): value for key, value in networks.items() if key[1:] == ("0", "1", "1000", "random")},
        "GMM": {int(m[1]): cells[name].mean(FRAME) for name in cells if (m := re.fullmatch(r"gmm-context(\d+)", name))},
    }
    if not curves["NN"]:
        return []
    from aclib.scoring.plots import plot_context_sweep

    plot_context_sweep(curves, experiment.folder / CONTEXT_FIGURE)
    contexts = sorted({*curves["NN"], *curves["GMM"]})
    rows = [[name, *(curve.get(context, "") for context in contexts)] for name, curve in curves.items()]
    table = markdown_table(["frames", *map(str, contexts)], rows)
    return ["## Figure 2: context", table, f"![frame accuracy against context]({CONTEXT_FIGURE})"]


def _dct(networks: Networks) -> list[str]:
    shallow = ("1", "1000", "random")
    contexts = sorted((key[0] for key in networks if key[1:] == ("33", *shallow)), key=int)
    rows = [
        [title, *(networks.get((context, dct, *shallow), "") for context in contexts)]
        for title, dct in (("no DCT", "0"), ("DCT", "33"))
    ]
    return ["## Table 2: the DCT", markdown_table(["frames", *contexts], rows)]


def _sizes(networks: Networks) -> list[str]:
    depths, widths = (sorted({key[index] for key in networks if key[4] == "rbm"}, key=int) for index in (2, 3))
    columns = [(width, start) for width in widths for start in ("random", "rbm")]
    rows = [[depth, *(networks.get(("49", "33", depth, *column), "") for column in columns)] for depth in depths]
    return ["## Table 3: depth, width and RBMs", markdown_table(["layers", *map(" ".join, columns)], rows)]


def _systems(systems: Mapping[str, Run]) -> list[str]:
    rows = []
    for name, *description in TABLE_4:
        if name in systems:
            own = systems[name].mean(FRAME)
            comparable = name != "hdnn" and own and _same_folds(systems, name, "hdnn")
            rows.append(
                [*description, own, f"{100 * (systems['hdnn'].mean(FRAME) / own - 1):+.1f}%" if comparable else ""]
            )
    headings = ["system", "frames", "DCT", "RBM", "hierarchy", "frame accuracy", "H-DNN's relative gain"]
    return ["## Table 4: systems", markdown_table(headings, rows)]


def _concepts(systems: Mapping[str, Run]) -> list[str]:
    if not _same_folds(systems, "nn", "hdnn"):
        return []
    hierarchy, baseline = (_per_class(systems[name]) for name in ("hdnn", "nn"))
    ranked = sorted(hierarchy, key=lambda label: -hierarchy[label])
    rows = [[label, hierarchy[label], baseline[label], hierarchy[label] - baseline[label]] for label in ranked]
    return ["## Frame accuracy per concept", markdown_table(["concept", "H-DNN", "baseline NN", "difference"], rows)]


def _per_class(run: Run) -> dict[str, float]:
    tables = [
        {label: figures.frame_accuracy or 0.0 for label, figures in result.scores.per_class.items()}
        for result in run.folds.values()
    ]
    labels = dict.fromkeys(label for table in tables for label in table)
    return {label: statistics.fmean(table[label] for table in tables if label in table) for label in labels}


def _same_folds(systems: Mapping[str, Run], first: str, second: str) -> bool:
    return first in systems and second in systems and systems[first].folds.keys() == systems[second].folds.keys()
