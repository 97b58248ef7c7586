import shutil
from collections import defaultdict

import numpy as np
import pytest

from aclib.corpus.datadir import Clip, DataDir, read_data_dir, stretches_of
from aclib.corpus.folds import with_folds
from tests.support.corpora import parts_of, prepared, stems, write_file, write_sounds
from tests.support.stages import refused, run

KINDS = ("cat", "dog")


def write_classes(root, numbers):
    write_sounds(*(f"{root}/{kind}/{kind}{n}.wav" for kind in KINDS for n in numbers), seconds=0.1)


def named(numbers):
    return {f"{kind}{n}" for kind in KINDS for n in numbers}


def listed_folds():
    return run("split-data", "--list-folds", "data").stdout.split()


@pytest.mark.parametrize(
    "path", ["{part}/{kind}", "{kind}/{part}", "{part}_set/{kind}/deeper"], ids=lambda path: path.replace("/", "-")
)
def test_folders_that_name_the_parts(path):
    for n, part in enumerate(["Train", "Train", "val", "testing"]):
        write_sounds(*(f"sounds/{path.format(part=part, kind=kind)}/{kind}{n}.wav" for kind in KINDS), seconds=0.1)
    assert prepared("auto", "sounds", "--num-folds", 5).classes == ["cat", "dog"]
    assert listed_folds() == ["test"]
    assert {name: stems(part) for name, part in parts_of().items()} == {
        "train": named("01"),
        "valid": named("2"),
        "test": named("3"),
    }
    assert {name: stems(part) for name, part in parts_of("data", "--test-fold", "none").items()} == {
        "train": named("01"),
        "valid": named("2"),
    }


def test_a_train_is_a_sound_unless_there_is_a_test_beside_it():
    write_sounds("sounds/train/a.wav", "sounds/car/b.wav")
    assert prepared("folders", "sounds").classes == ["car", "train"]
    write_sounds("sounds/test/c.wav")
    assert "no part holds car" in refused("prepare-data", "folders", "sounds", "data")


def test_without_a_test_part_folds_of_the_training_part_test():
    write_classes("sounds/train", range(5))
    write_classes("sounds/dev", [9])
    prepared("auto", "sounds")
    assert listed_folds() == list("12345")
    parts = parts_of()
    assert stems(parts["valid"]) == named([9])
    assert [len(parts[name].clips) for name in ("train", "test")] == [8, 2]


def test_folds_divide_the_training_part_of_a_table():
    write_classes(".", range(4))
    rows = [f"{kind}{n},{kind},{n if n else ''},{'train' if n else 'TEST'}\n" for kind in KINDS for n in range(4)]
    prepared("csv", write_file("clips.csv", "file,label,fold,usage\n" + "".join(rows)))
    assert [stems(part) for part in parts_of().values()] == [named("12"), named("3"), named("0")]


def test_a_corpus_of_two_folds_validates_on_sources_of_the_training_fold():
    write_classes(".", range(8))
    rows = [f"{kind}{n},{kind},{1 + n // 4 * 3}\n" for kind in KINDS for n in range(8)]
    prepared("csv", write_file("clips.csv", "file,label,fold\n" + "".join(rows)), "--num-folds", 5)
    assert listed_folds() == ["1", "4"]
    parts = parts_of("data", "--test-fold", 1)
    assert stems(parts["test"]) == named("0123")
    assert stems(parts["train"]) == named("4567") - stems(parts["valid"])
    assert parts["valid"].classes == ["cat", "dog"]


def test_a_test_corpus_of_another_kind_with_the_same_names():
    write_classes("sounds", range(3))
    write_sounds("other/cat/cat0.wav", "other/dog/dog0.wav")
    table = write_file("other/clips.csv", "file,label\ncat0,cat\ndog0,dog\n")
    prepared("folders", "sounds", "--test", table, "--num-folds", 5)
    parts = parts_of()
    assert all("/other/" in path for path in parts["test"].recordings.values())
    assert len(parts["train"].clips) + len(parts["valid"].clips) == 6


def test_a_copy_of_a_training_file_cannot_test():
    write_classes("sounds", range(3))
    write_sounds("other/cat/new.wav")
    shutil.copy("sounds/dog/dog1.wav", "other/cat/copy.wav")
    assert "leak" in refused("prepare-data", "auto", "sounds", "data", "--test", "other")
    write_classes("parts/train", range(2))
    shutil.copytree("parts/train", "parts/test")
    assert "leak" in refused("prepare-data", "auto", "parts", "data")


def test_test_annotations_and_their_leak_check():
    write_sounds("audio/a.wav", "audio/b.wav", seconds=60)
    train = write_file("train.csv", "".join(f"a,{n},{n + 1},owl\n" for n in range(0, 60, 4)))
    prepared("auto", "audio", "--annotations", train, "--test-annotations", write_file("test.csv", "b,1,2,owl\n"))
    parts = parts_of()
    assert [stems(part) for part in parts.values()] == [{"a"}, {"a"}, {"b"}]
    assert [stretch.span for stretch in parts["test"].examined] == [(0, 60)]
    write_file("test.csv", "a,1,2,frog\n")
    assert "leak" in refused(
        "prepare-data", "auto", "audio", "x", "--annotations", train, "--test-annotations", "test.csv"
    )


def test_an_annotation_table_gives_folds_to_whole_recordings():
    write_sounds("audio/a.wav", "audio/b.wav")
    header = "file,onset,offset,label,fold\n"
    data = prepared(
        "auto", "audio", "--annotations", write_file("t.csv", header + "a,0,1,x,1\nb,,,,2\n"), "--no-background"
    )
    assert [(stretch.recording, stretch.fold) for stretch in data.examined] == [("a", "1"), ("b", "2")]
    write_file("t.csv", header + "a,0,0.2,x,1\na,0.5,1,y,2\n")
    assert "t.csv:3: the fold is 2, but 1" in refused("prepare-data", "auto", "audio", "data", "--annotations", "t.csv")


@pytest.mark.parametrize("common", [2, 8])
def test_a_class_of_two_clips_trains_whichever_fold_tests(common):
    write_classes("sounds", range(2))
    write_sounds(*(f"sounds/dog/dog{n}.wav" for n in range(common)), seconds=0.1)
    prepared("folders", "sounds", "--num-folds", 5)
    for fold in listed_folds():
        parts = parts_of("data", "--test-fold", fold)
        assert parts["train"].classes == ["cat", "dog"]
        assert sum(len(stems(part)) for part in parts.values()) == common + 2
        assert "valid" in parts


def test_a_class_of_one_clip_is_refused_as_soon_as_folds_are_made():
    write_classes("sounds", range(5))
    write_sounds("sounds/owl/only.wav")
    message = refused("prepare-data", "folders", "sounds", "data", "--num-folds", 5)
    assert "left for owl; a class needs two or more source recordings" in message


def test_an_event_that_cannot_be_trained_is_still_tested():
    write_sounds(*(f"audio/{n}.wav" for n in range(10)))
    rows = "".join(f"{n}.wav,0,1,owl\n" for n in range(10)) + "0.wav,0,1,rare\n"
    data = prepared("auto", "audio", "--annotations", write_file("t.csv", rows), "--num-folds", 5)
    [rare_fold] = {clip.fold for clip in data.clips if clip.label == "rare"}
    assert "no training data: rare" in run("split-data", "--test-fold", rare_fold, "data", "split").stderr
    assert "rare" in parts_of("data", "--test-fold", rare_fold)["test"].classes
    assert "rare" not in parts_of("data", "--test-fold", rare_fold, "--drop-untrained")["test"].classes
    for fold in set(data.folds) - {rare_fold}:
        assert "rare" in parts_of("data", "--test-fold", fold)["train"].classes


def test_parts_are_combined_with_their_stretches_and_only_once():
    write_sounds(*(f"audio/{n}.wav" for n in range(10)))
    rows = "file,onset,offset,label\n" + "".join(f"{n}.wav,0,0.5,owl\n" for n in range(9)) + "9.wav,,,\n"
    data = prepared("auto", "audio", "--annotations", write_file("t.csv", rows), "--num-folds", 5)
    run("split-data", "data", "split")
    run("combine-data", "split/train", "split/valid", "split/test", "again")
    assert stretches_of(read_data_dir("again")) == stretches_of(data)
    assert run("label-kind", "again").stdout == "events\n"
    assert "is already listed at data/" in refused("combine-data", "data", "split/test", "twice")


def test_new_folds_spread_the_classes_of_tagged_sources():
    random = np.random.default_rng(0)
    chances = np.geomspace(0.4, 0.02, 20)
    tags = [tuple(map(str, np.flatnonzero(random.random(20) < chances))) or ("background",) for _ in range(300)]
    clips = tuple(Clip(str(n), str(n), str(n), labels) for n, labels in enumerate(tags))
    counts = defaultdict(lambda: np.zeros(5))
    for clip in with_folds(DataDir({clip.key: "" for clip in clips}, clips)).clips:
        for label in clip.labels:
            counts[label][int(clip.fold) - 1] += 1
    for own in counts.values():
        assert np.count_nonzero(own) == min(5, own.sum())
        assert np.ptp(own) <= max(2, own.sum() / 20)
