import json
import shutil
from pathlib import Path

import pytest

from tests.support.corpora import parts_of, prepared, write_file, write_sounds
from tests.support.stages import refused, run


@pytest.fixture(autouse=True)
def sounds(in_tmp_path):
    write_sounds(*(f"sounds/{kind}/{n}.wav" for kind in ("cat", "dog") for n in range(10)), seconds=0.1)
    prepared("folders", "sounds")


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_no_stage_replaces_its_own_input():
    parts_of()
    Path("link").symlink_to("split")
    per_class = {label: {"frame_accuracy": 50.0} for label in ("cat", "dog")}
    summary = {"frame_accuracy": 50.0, "classes": list(per_class), "per_class": per_class}
    scores, before = write_file("scores.json", json.dumps(summary)), contents("split")
    for command in (
        ["split-data", "split/train", "split"],
        ["split-data", "split/train", "link"],
        ["top-classes", scores, "split", "split"],
        ["prepare-data", "kaldi", "split/test", "split/test"],
        ["prepare-data", "auto", "split", "split/train"],
        ["prepare-data", "auto", "split/train", "split/test", "--test", "split/test"],
    ):
        assert "would replace the input" in refused(*command)
    assert contents("split") == before


def test_a_hand_made_directory_is_not_replaced():
    write_file("mine/wav.scp", "a a.wav\n")
    assert "mine/wav.scp: not replaced" in refused("prepare-data", "folders", "sounds", "mine")
    assert contents("mine") == {Path("mine/wav.scp"): b"a a.wav\n"}


@pytest.mark.parametrize("name", ["utt2label", "segments"])
def test_a_file_that_was_edited_or_added_is_not_replaced_or_removed(name):
    parts_of()
    write_file(f"split/test/{name}", "cat-0 lion\n")
    before = contents("split")
    assert f"test/{name}: not replaced, for it has changed" in refused(
        "split-data", "--test-fold", "none", "data", "split"
    )
    assert contents("split") == before


def test_its_own_output_is_replaced_and_other_files_stay():
    write_file("data/notes.txt", "mine")
    shutil.move("sounds/cat", "sounds/lion")
    assert prepared("folders", "sounds").classes == ["dog", "lion"]
    assert Path("data/notes.txt").read_text() == "mine"


def test_a_directory_without_a_record_may_get_the_same_content_again_and_no_other():
    Path("data/.aclib-sums").unlink()
    run("prepare-data", "folders", "sounds", "data")
    Path("data/.aclib-sums").unlink()
    write_sounds("sounds/cat/new.wav")
    assert "nothing shows that aclib wrote it" in refused("prepare-data", "folders", "sounds", "data")
