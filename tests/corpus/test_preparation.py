import shutil
import time
from pathlib import Path

from aclib.corpus.naming import NameIndex, unique_keys
from aclib.corpus.preparation import Corpus
from tests.support.corpora import parts_of, prepared, write_file, write_sounds
from tests.support.stages import refused


def test_the_kind_of_corpus_follows_from_its_files():
    write_sounds("sounds/cat/a.wav", "sounds/dog/b.wav", "esc/audio/c.wav")
    write_file("esc/meta/esc50.csv", "")
    write_file("clips.csv", "")
    prepared("auto", "sounds")
    kinds = {"sounds": "folders", "data": "kaldi", "esc": "esc", "clips.csv": "csv"}
    assert {name: Corpus.at(Path(name)).kind for name in kinds} == kinds
    assert Corpus.at(Path("sounds"), ["clips.csv"]).kind == "annotations"
    assert "does not go with `folders`" in refused("prepare-data", "auto", "sounds", "other", "--no-background")


def test_a_stray_wav_scp_does_not_hide_the_folders():
    write_sounds("sounds/cat/a.wav", "sounds/dog/b.wav")
    write_file("sounds/wav.scp", "a sounds/cat/a.wav\n")
    assert prepared("auto", "sounds").classes == ["cat", "dog"]
    write_file("sounds/utt2label", "a lion\n")
    assert "both a data directory and a folder of classes" in refused("prepare-data", "auto", "sounds", "data")
    shutil.rmtree("sounds/dog")
    assert prepared("auto", "sounds").classes == ["lion"]


def test_data_directories_named_as_parts_are_one_corpus():
    write_sounds(*(f"sounds/{kind}/{n}.wav" for kind in ("cat", "dog") for n in range(5)), seconds=0.1)
    prepared("auto", "sounds")
    before = {name: set(part.recordings) for name, part in parts_of("data", "--test-fold", 2).items()}
    shutil.move("split", "corpus")
    prepared("auto", "corpus", out="joined")
    assert {name: set(part.recordings) for name, part in parts_of("joined").items()} == before


def test_many_files_of_one_name_are_found_and_named_quickly():
    paths = [f"site{n}/0500.wav" for n in range(5000)]
    start = time.process_time()
    index = NameIndex(paths)
    assert all(index.matches(f"C:\\card\\{path.upper()}") == [path] for path in paths)
    alike = [Path(f"a{' ' * (n % 70)} b{' ' * (n // 70)} .wav") for n in range(4900)]
    assert len(set(unique_keys(alike, Path()).values())) == len(alike)
    assert time.process_time() - start < 5  # comparing all pairs takes minutes
