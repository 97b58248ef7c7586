"""What becomes of earlier work when a recipe runs again. Stages are stand-ins here, so nothing is trained."""

import json
from pathlib import Path

import pytest

from aclib.core.errors import AclibError
from aclib.io.atomic import write_text
from aclib.recipe.runner import RecipeStep, run_step
from aclib.recipe.settings import Settings, options_of
from aclib.recipe.stamps import History, stamp_path


class Recipe:
    """Data, two folds of each system with their scores, and a model that is calibrated on the folds."""

    def __init__(self):
        self.made, self.failing = [], None

    def stage(self, command, log, *_):
        output = Path(command[-1])
        if output.name == self.failing:
            return 1
        self.made.append(str(output.relative_to("exp")))
        if command[0] == "prepare-data":
            output.mkdir(exist_ok=True)
            (output / "wav.scp").write_text(f"key {command[1]}")
            (output / "utt2label").write_text(Path(command[1]).read_text())
        else:
            output.write_text(" ".join(Path(word).read_text() if "/" in word else word for word in command[:-1]))
        return 0

    def step(self, output, *command, quick=False):
        output = Path("exp", output)
        run_step(RecipeStep(output, output.parent / "log" / f"{output.stem}.log", [*command, str(output)], quick=quick))

    def run(self, corpus="./birds", system="nn", folds="12", quick=False, options=()):
        self.made = []
        self.step("data", "prepare-data", corpus)
        for name in [*folds, "all"] if len(folds) == 2 else folds:
            inputs = [f"exp/{system}/fold{fold}/final.mdl" for fold in folds] if name == "all" else []
            words = ("nnet-train", f"--epochs={1 if quick else 9}", *options, "exp/data/utt2label", *inputs)
            self.step(f"{system}/fold{name}/final.mdl", *words, quick=quick)
            if name != "all":
                self.step(f"{system}/fold{name}/test.json", "score", f"exp/{system}/fold{name}/final.mdl")
        write_text("exp/RESULTS.md", f"{corpus} {quick}")


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ACLIB_STARTED", "then")
    Path("exp").mkdir()
    Path("exp/.aclib-exp").touch()
    Path("birds").write_text("key bird")
    Path("frogs").write_text("key frog")
    recipe = Recipe()
    monkeypatch.setattr("aclib.recipe.runner._run", recipe.stage)
    return recipe


def models(folder="exp"):
    return {str(path.parent.relative_to(folder)): path.read_text() for path in Path(folder).glob("*/fold*/*.mdl")}


def test_the_same_run_again_or_on_a_moved_corpus_moves_nothing(recipe):
    recipe.run()
    recipe.run()
    assert recipe.made == []
    Path("birds").rename("moved")
    recipe.run("./moved")
    assert recipe.made == ["data"]
    assert not Path("exp/earlier").exists()


def test_another_corpus_moves_every_systems_models_aside(recipe, capsys):
    recipe.run(system="gmm")
    recipe.run()
    before = models()
    Path("exp/detector.mdl").symlink_to("nn/foldall/final.mdl")
    recipe.run("./frogs", folds="1")
    assert models("exp/earlier/then") == before
    assert list(models()) == ["nn/fold1"]
    assert not Path("exp/detector.mdl").is_symlink()
    assert Path("exp/earlier/then/RESULTS.md").read_text() == "./birds False"
    assert Path("exp/earlier/then/nn/fold2/test.json").exists()
    assert "to exp/earlier/then" in capsys.readouterr().err


def test_a_quick_run_moves_its_own_system_aside_and_the_real_run_takes_it_back(recipe):
    recipe.run(system="gmm")
    recipe.run()
    before = models()
    recipe.run(folds="1", quick=True)
    assert set(models()) == {"gmm/fold1", "gmm/fold2", "gmm/foldall", "nn/fold1"}
    assert models("exp/earlier/then") == {name: text for name, text in before.items() if name.startswith("nn")}
    recipe.run()
    assert models() == before
    assert not [name for name in recipe.made if name.endswith(".mdl")]
    assert History().is_current(Path("exp/nn/foldall/final.mdl"))


def test_a_real_run_of_one_fold_leaves_no_quick_model_beside_it(recipe):
    recipe.run(quick=True)
    recipe.run(folds="2")
    assert list(models()) == ["nn/fold2"]


def test_other_settings_move_a_model_and_what_was_made_from_it_even_if_training_then_fails(recipe):
    recipe.run()
    before = models()
    recipe.failing = "final.mdl"
    with pytest.raises(AclibError, match="failed"):
        recipe.run(options=["--typo"])
    assert list(models()) == ["nn/fold2"]
    assert set(models("exp/earlier/then")) == {"nn/fold1", "nn/foldall"}
    recipe.run()
    assert models() == before


def test_nothing_in_earlier_is_replaced_either(recipe):
    for rate in range(3):
        recipe.run(folds="1", options=[f"--rate={rate}"])
    assert "--rate=0" in models("exp/earlier/then")["nn/fold1"]
    assert "--rate=1" in models("exp/earlier/then-2")["nn/fold1"]


def test_a_model_that_the_user_put_there_is_kept(recipe):
    Path("exp/nn/fold1").mkdir(parents=True)
    Path("exp/nn/fold1/final.mdl").write_text("mine")
    recipe.run()
    assert models("exp/earlier/then") == {"nn/fold1": "mine"}


def test_the_folder_of_a_released_version_is_moved_aside_and_made_again(recipe):
    recipe.run()
    before = models()
    for path in Path("exp").rglob(".*.stamp"):
        stamp = json.loads(path.read_text())
        path.write_text(json.dumps({name: stamp[name] for name in ("made_from", "output", "seconds")}))
    Path("exp/.RESULTS.md.aclib").rename("exp/.RESULTS.md.lock")
    recipe.run()
    assert models("exp/earlier/then") == before == models()
    assert Path("exp/earlier/then/RESULTS.md").exists()
    assert Path("exp/earlier/then/data/wav.scp").exists()


@pytest.mark.parametrize("name", ["RESULTS.md", "report.html", "results.json", "log/data.log"])
def test_a_file_of_the_users_own_stops_the_recipe_at_once(recipe, name):
    Path("exp/log").mkdir()
    Path("exp", name).write_text("mine")
    with pytest.raises(AclibError, match=f"{name}: will not replace"):
        recipe.run()
    assert (recipe.made, Path("exp", name).read_text()) == ([], "mine")


def test_results_with_the_users_notes_are_not_replaced(recipe):
    recipe.run()
    Path("exp/RESULTS.md").write_text("my notes")
    with pytest.raises(AclibError, match="changed since aclib wrote it"):
        recipe.run("./frogs")


def test_settings_are_those_that_the_stage_saw(recipe):
    Path("a.conf").write_text("--hidden=5  # why\n--rate=1\n--no-balance\n--seed=3\n")
    Path("b.conf").write_text("--hidden=6\n--rate=\n--balance\n")
    words = ["--config", "./a.conf", "--config", "./b.conf", "--seed", "4", "--init", "./birds"]
    assert options_of(["nnet-train", *words]) == {"--hidden": "6", "--balance": "", "--seed": "4"}
    recipe.run(folds="1", options=words)
    Path("b.conf").unlink()
    settings = Settings.behind([Path("exp/nn/fold1/test.json")], Path("exp"))
    assert settings.options == {
        "nnet-train nn/foldF/final.mdl": {"--hidden": "6", "--balance": "", "--seed": "4", "--epochs": "9"}
    }
    assert {"aclib", "python", "numpy"} <= settings.versions.keys()


def test_a_damaged_stamp_only_makes_the_step_run_again(recipe):
    recipe.run(folds="1")
    stamp_path(Path("exp/nn/fold1/test.json")).write_text('{"made_from": 3}')
    recipe.run(folds="1")
    assert recipe.made == ["nn/fold1/test.json"]
