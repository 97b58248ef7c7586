import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.core.errors import AclibError
from aclib.corpus.datadir import Clip, DataDir, read_data_dir
from aclib.corpus.folds import with_folds
from aclib.corpus.labels import read_labels
from tests.support.media import write_wav
from tests.support.stages import ODD, refused, run

LABELS = {"a": "dog bark", "é": "música"}


@pytest.mark.parametrize(
    "text",
    [
        "a dog bark\né música",
        "\ufeffa\tdog bark \r\n\r\ne\u0301\tmu\u0301sica\r\n",
        "a;dog bark\n;\né;música\n",
        'a,"dog bark"\né,música\n',
        "a, dog bark\né, música\n",
        "My labels\n\nKEY;Label;Notes\na;dog bark;loud\né;música;\n",
        "key label\na dog bark\né música\n",
        '"a"\t"dog bark"\n"é"\t"música"\n',
        "a\tdog bark\t\né\tmúsica\t\n",
    ],
)
def test_label_files_as_people_save_them(tmp_path, text):
    (tmp_path / "labels").write_bytes(text.encode())
    assert read_labels("labels") == LABELS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a x\nb y\na x\n", "labels:3: the key a is already on line 1"),
        (b"a x\nb\n", "labels:2: 'b' has no label"),
        (b"a x\nb m\xfasica\n", "labels:2: not UTF-8"),
        ("a x\n".encode("utf-16-le"), "not UTF-8"),
        (b"a,dog bark\nb,cat purr\n", "header"),
        (b"a,dog,1\n", "labels:1: 3 columns"),
        (b"a\tdog\tloud\n", "labels:1: 3 columns"),
        (b"My labels\na\tdog\nb\tcat\n", "labels:1: the key 'My labels'"),
        (b"\n", "no labels"),
    ],
)
def test_bad_label_files_give_the_line(tmp_path, content, cause):
    (tmp_path / "labels").write_bytes(content)
    with pytest.raises(AclibError, match=cause):
        read_labels("labels")


@pytest.mark.parametrize("name", ["utt2label", "segments", "wav.scp"])
@given(st.lists(st.sampled_from([*'a \t\n\r,;"\0é\x85\x1c', "key", "label", "0", "-1", "1e9", "a a 0 1"]), max_size=14))
def test_any_text_in_a_data_directory_is_read_or_cleanly_refused(tmp_path, name, pieces):
    (tmp_path / "wav.scp").write_text("a a.wav\n")
    (tmp_path / name).write_text("".join(pieces))
    try:
        clips = read_data_dir(tmp_path).clips
    except AclibError as error:
        clips, message = (), str(error)
    assert all(clip.key.split() == [clip.key] for clip in clips) if clips else name in message


def test_folders_with_awkward_names(tmp_path):
    names = ["dog bark/a b.WAV", "dog bark/a_b.wav", "dog bark/deep/x;1.wav", "mu\u0301sica/1.wav", "música/2.wav"]
    for number, name in enumerate([*names, "dog bark/._a.wav"]):
        write_wav(tmp_path / "sounds" / name, 0.1, hertz=300 + number)
    shutil.copy(tmp_path / "sounds" / names[0], tmp_path / "sounds/dog bark/copy.wav")
    (tmp_path / "sounds/música/notes.txt").touch()
    assert "notes.txt" in run("prepare-data", "folders", "sounds", "data").stderr
    clips = read_data_dir("data").clips
    assert Counter(clip.label for clip in clips) == {"dog bark": 4, "música": 2}
    assert len({clip.source for clip in clips}) == 5
    run("extract-feats", "data", "a.h5")
    write_wav(tmp_path / "sounds/loose.wav")
    assert "loose.wav" in refused("prepare-data", "folders", "sounds", "data")


def test_labels_that_differ_only_in_case_are_pointed_out(tmp_path):
    for name in ("a.wav", "b.wav"):
        write_wav(tmp_path / name, 0.1)
    (tmp_path / "t.csv").write_text("file,label\na.wav,dog\nb.wav,Dog\n")
    assert "Dog, dog" in run("prepare-data", "csv", "t.csv", "data").stderr


def test_a_pattern_names_the_sources(tmp_path):
    for name in ("dog/tape1-a.wav", "dog/tape1-b.wav", "cat/tape2-a.wav"):
        write_wav(tmp_path / "sounds" / name, 0.1)
    run("prepare-data", "folders", "--source-pattern", r"(tape\d)", "sounds", "data")
    assert [clip.source for clip in read_data_dir("data").clips] == ["tape2", "tape1", "tape1"]


def test_a_table_of_clips(tmp_path):
    for name in ("audio/é 1.wav", "audio/b.flac"):
        write_wav(tmp_path / name, hertz=len(name))
    (tmp_path / "t.csv").write_text("Clips\nFile;Class;Start;End\naudio\\e\u0301 1.wav;x;0,1;0,5\nB;y;;\n")
    run("prepare-data", "csv", "t.csv", "data")
    assert [(clip.label, clip.span) for clip in read_data_dir("data").clips] == [("y", (0, -1)), ("x", (0.1, 0.5))]
    (tmp_path / "t.csv").write_text("file,label\nb.flac,x\naudio/b.flac,y\n")
    assert "t.csv:3: audio/b.flac is already listed at t.csv:2" in refused("prepare-data", "csv", "t.csv", "data")


def test_esc_and_its_ten_class_subset(tmp_path):
    rows = [f"{n}-7{n}-A-0.wav,{n},0,{label},{label == 'dog'},7{n},A" for n, label in enumerate(["dog", "cow"], 1)]
    for row in rows:
        write_wav(tmp_path / "esc/ESC-50-master/audio" / row.split(",")[0], 0.1)
    (meta := tmp_path / "esc/ESC-50-master/meta").mkdir()
    (meta / "esc50.csv").write_text("\n".join(["filename,fold,target,category,esc10,src_file,take", *rows]))
    run("prepare-data", "esc", "esc", "all")
    run("prepare-data", "esc", "--esc10", "esc", "ten")
    assert [(c.label, c.fold, c.source) for c in read_data_dir("all").clips] == [
        ("dog", "1", "freesound-71"),
        ("cow", "2", "freesound-72"),
    ]
    assert (tmp_path / "ten/utt2label").read_text() == "1-71-A-0 dog\n"


@pytest.mark.parametrize("kind", ["csv", "urbansound8k"])
def test_a_source_and_class_in_two_folds_is_an_error(kind):
    message = refused("prepare-data", kind, ODD / "kaldi/split_leak.csv", "data")
    assert "split_leak.csv:3: source " in message
    assert "1, class dog_bark is in folds 1 and 2" in message


def test_a_source_may_span_folds_with_different_classes():
    clips = (Clip("a", "a", "tape", ("dog",), "1"), Clip("b", "b", "tape", ("siren",), "2"))
    assert with_folds(DataDir({"a": "a.wav", "b": "b.wav"}, clips)).clips == clips


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from("xyz")), min_size=1, max_size=60), st.integers(0, 9))
def test_new_folds_keep_sources_whole_and_lose_nothing(pairs, seed):
    clips = tuple(Clip(str(n), str(n), f"s{source}", (label,)) for n, (source, label) in enumerate(pairs))
    data = with_folds(DataDir({clip.key: "" for clip in clips}, clips), seed=seed)
    assert [clip.key for clip in data.clips] == [clip.key for clip in clips]
    assert len({(clip.source, clip.fold) for clip in data.clips}) == len({clip.source for clip in clips})
    assert len(data.folds) == min(5, len({clip.source for clip in clips}))


def test_split_data_validates_on_the_fold_before_the_test_fold(corpus, tmp_path):
    run("prepare-data", "kaldi", "--num-folds", 10, corpus / "data", "data")
    for test, valid in (("10", "9"), ("1", "10")):
        run("split-data", "--test-fold", test, "data", "split")
        parts = [read_data_dir(tmp_path / "split" / name) for name in ("train", "valid", "test")]
        assert [part.folds for part in parts[1:]] == [[valid], [test]]
        assert [len(part.clips) for part in parts] == [48, 6, 6]
        assert len({clip.label for clip in parts[2].clips}) == 6
    assert "both" in refused("split-data", "--test-fold", 2, "--valid-fold", 2, "data", "split")
    assert "no fold 11" in refused("split-data", "--test-fold", 11, "data", "split")
    run("split-data", "--test-fold", "none", "data", "split")
    assert not (tmp_path / "split/test/utt2label").exists()
