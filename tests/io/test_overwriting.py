"""No stage replaces its own input, or a file that aclib did not write."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import aclib
from tests.support.stages import ROOT, assert_same, blobs, load, refused, run, save, shell

MATRICES = {"a": np.ones((3, 2), np.float32), "b": np.zeros((2, 2), np.float32)}
RELEASED_MODEL = ROOT / "tests/released/v2/mlp.mdl"
OUTPUTS = ["out", "ark:out", "ark,t:out", "ark,scp:out,other", "ark,scp:other,out", "tsv:out"]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refusal_that_changes_nothing(*command):
    before = contents()
    message = refused(*command)
    assert contents() == before
    return message


@pytest.mark.parametrize("form", ["", "ark:", "htk:"])
@pytest.mark.parametrize("spelling", ["in", "./folder/../in", "link"])
def test_an_input_is_not_replaced_under_any_name(form, spelling):
    save(f"{form}in", MATRICES)
    os.mkdir("folder")
    os.symlink("in", "link")
    assert "also an input" in refusal_that_changes_nothing("append-deltas", f"{form}in", f"{form}{spelling}")


def test_no_stage_replaces_what_an_earlier_stage_of_its_pipe_read():
    save("in.h5", MATRICES)
    pipe = 'append-deltas in.h5 - | convert-feats - - | convert-feats - "$1"'
    assert "in.h5: will not replace it, as it is also an input" in shell(pipe, "in.h5", status=1).stderr
    assert_same(load("in.h5"), MATRICES)
    shell(pipe, save("out.h5", MATRICES))
    assert load("out.h5")["a"].shape == (3, 6)


def test_the_demo_corpus_is_replaced_only_while_nothing_was_added():
    command = ("make-demo-corpus", "--clips", 1, "--seconds", 0.1, "sounds")
    run(*command)
    run(*command)
    shutil.copy("sounds/bird/001.wav", "sounds/bird/mine.wav")
    assert "it has changed since" in refusal_that_changes_nothing(*command)


def test_a_hard_link_is_the_same_file():
    os.link(save("in.h5", MATRICES), "twin.h5")
    assert "also an input" in refusal_that_changes_nothing("append-deltas", "in.h5", "twin.h5")


@pytest.mark.parametrize("target", ["ark:b.ark", "tsv:b.ark", "ark,scp:b.ark,new.scp", "ark,scp:new.ark,b.scp"])
def test_what_an_input_scp_points_into_is_an_input(target):
    save("ark,scp:a.ark,a.scp", {"first": MATRICES["a"]})
    save("ark,scp:b.ark,b.scp", MATRICES)
    source = "b.scp"
    if "new.ark" not in target:
        Path(source := "both.scp").write_text(Path("a.scp").read_text() + Path("b.scp").read_text())
    assert "also an input" in refusal_that_changes_nothing("append-deltas", f"scp:{source}", target)


def test_a_file_on_standard_input_is_an_input():
    save("ark:in", MATRICES)
    assert "also an input" in shell("append-deltas ark:- ark:in <in", status=1).stderr
    assert_same(load("ark:in"), MATRICES)


def test_a_model_is_not_replaced_by_the_command_that_reads_it(tmp_path):
    feats, labels = blobs(tmp_path, frames=5)
    for _ in range(2):
        run("nnet-train", "--hidden", 16, "--max-epochs", 4, "--learning-rate", 0.02, feats, labels, "m")
    message = refusal_that_changes_nothing("nnet-train", "--init", "m", "--max-epochs", 1, feats, labels, "m")
    assert "also an input" in message
    assert "epoch" not in message
    assert "also an input" in refusal_that_changes_nothing("nnet-forward", "m", feats, feats)


@pytest.mark.parametrize("target", OUTPUTS)
def test_only_an_earlier_output_is_replaced(target):
    save("in.h5", MATRICES)
    Path("out").touch()  # as mktemp leaves it
    for stage in ("convert-feats", "convert-feats", "append-deltas"):
        run(stage, "in.h5", target)
    Path("out").write_text("my notes")
    assert "out: will not replace" in refusal_that_changes_nothing("convert-feats", "in.h5", target)
    for hidden in Path().glob(".*"):
        hidden.unlink()
    assert "will not replace" in refusal_that_changes_nothing("convert-feats", "in.h5", target)


def test_another_programs_hdf5_file_and_htk_folder_are_kept():
    save("in.h5", MATRICES)
    with h5py.File("theirs.h5", "w") as file:
        file["weights"] = [1, 2]
    for _ in range(2):
        run("convert-feats", "in.h5", "htk:ours")
    shutil.copytree("ours", "theirs")
    for target in ("theirs.h5", "htk:theirs"):
        assert "will not replace" in refusal_that_changes_nothing("convert-feats", "in.h5", target)


def test_a_figure_replaces_only_an_earlier_figure():
    save("in.h5", MATRICES)
    for _ in range(2):
        run("plot", "features", "in.h5", "ours.svg")
    Path("theirs.svg").write_text("<svg/>")
    assert "will not replace" in refusal_that_changes_nothing("plot", "features", "in.h5", "theirs.svg")


def test_an_export_replaces_only_an_earlier_export():
    shutil.copy(RELEASED_MODEL, "m")
    for _ in range(2):
        run("export", "m", "ours.onnx")
    Path("theirs.onnx").write_text("weights")
    assert "will not replace" in refusal_that_changes_nothing("export", "m", "theirs.onnx")


def test_an_ark_and_its_scp_cannot_be_one_file():
    assert "different names" in refusal_that_changes_nothing("convert-feats", save("in", MATRICES), "ark,scp:a,./a")


@pytest.mark.parametrize("specifier", ["a.h5", "ark:a.ark", "htk:a"])
def test_python_may_read_a_table_and_write_it_again(specifier):
    aclib.write_archive(specifier, MATRICES)
    doubled = {key: 2 * frames for key, frames in aclib.read_archive(specifier).items()}
    aclib.write_archive(specifier, doubled)
    assert_same(aclib.read_archive(specifier), doubled)
