"""Experiment folders with given scores, as a recipe would leave them."""

from dataclasses import replace

from aclib import __version__
from aclib.io.model import read_model, write_model
from aclib.recipe.stamps import Origin, Stamp, fingerprint, substance, write_stamp
from tests.support.stages import ROOT, write_labels


def start_experiment(folder, folds="12", labels=("dog",)):
    (folder / "data").mkdir(parents=True)
    write_labels(folder / "data/wav.scp", {f"k{fold}": f"{fold}.wav" for fold in folds})
    write_labels(folder / "data/utt2fold", {f"k{fold}": fold for fold in folds})
    (folder / "data/utt2label").write_text("".join(f"k{fold} {label}\n" for fold in folds for label in labels))
    return folder


def stamp(path, stage, inputs=(), quick=False, options=None):
    origin = Origin(__version__, [stage], {name: fingerprint(path.parent / name) for name in inputs}, quick)
    write_stamp(path, Stamp(origin, fingerprint(path), 0, substance(path), options or {}, {"numpy": "2.9"}))


def add_model(path, calibrated=False, **settings):
    model = read_model(ROOT / "tests/released/v2/mlp.mdl")
    history = {name: value for name, value in model.last.history.items() if name != "calibration"}
    history |= {"calibration": {"clips": 1, "familiarity": 0.5}} if calibrated else {}
    write_model(path, model.ending_in(replace(model.last, history=history)).steps)
    stamp(path, "nnet-train", **settings)


def add_fold(experiment, system, fold, scores, **settings):
    """`scores` is the JSON of the fold's test part."""
    folder = experiment / system / f"fold{fold}"
    add_model(folder / "final.mdl", **settings)
    (folder / "test.json").write_text(scores)
    stamp(folder / "test.json", "score", ["final.mdl"])
    return folder
