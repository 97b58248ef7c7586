"""The table reader, through the stage that users reach it by."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.corpus.labels import read_targets
from tests.support.corpora import described, prepared, write_file, write_sounds
from tests.support.stages import invoke, refused, run


@pytest.fixture(autouse=True)
def sounds(in_tmp_path):
    write_sounds("a.wav", "b.wav", "c.wav")


def clips(text, *options):
    return described(prepared("csv", write_file("t.csv", text), *options))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("audioFile,startTime,endTime,className", "a,0.25,0.75,x"),
        ("sound.files,Begin [msec],Length (ms),Species", "a,250,500,x"),
        ("wav_path;t_start_in_seconds;t_end_in_seconds;sound event", "a;0,25;0,75;x"),
        ("Recording,Start (mm:ss),End (mm:ss),Tag", "a,0:00.25,0:00.75,x"),
        ("file,from,to,label", "a,250 ms,0.75s,x"),
        ("file,offset,duration,label", "a,0.25,0.5,x"),
        ("file,onset_sample,offset_sample,onset_s,offset_s,label", "a,500,1500,0.25,0.75,x"),
        ("Datei,start,end,name", "a.wav,0.25,0.75,x"),
        ("file start end label", "a 0.25 0.75 x"),
        ("# file|start_min|end_min|annotation|class", "a|0.0041666666666666667|0.0125||x"),
    ],
)
def test_headings_as_programs_and_people_spell_them(header, row):
    [(name, onset, offset, label)] = clips(f"Audio event table\n\n{header}\n{row}\n")
    assert (name, onset, offset, label) == ("a", pytest.approx(0.25), pytest.approx(0.75), "x")


def test_the_columns_taken_are_reported_and_can_be_overruled():
    write_file("t.csv", 'Ton,Von,Bis,label,"Art, deutsch"\na,0.25,0.75,x,Eule\n')
    options = ["--columns", "file=ton,onset=Von,offset=Bis,label=Art, deutsch"]
    messages = run("prepare-data", "csv", "t.csv", "data", *options).stderr
    assert "taking file from 'Ton', label from 'Art, deutsch', onset from 'Von', offset from 'Bis'\n" in messages
    assert described(prepared("csv", "t.csv", *options)) == [("a", 0.25, 0.75, "Eule")]
    assert clips("file,label,start,end\na,x,5,9\n", "--columns", "onset=") == [("a", "x")]
    assert "no table has a column" in refused("prepare-data", "csv", "t.csv", "data", "--columns", "fold=Runde")
    assert "'colour' is not one of" in refused("prepare-data", "csv", "t.csv", "data", "--columns", "colour=x")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label,bark_start,bark_end\na,x,0,1\n", "'bark_start' looks like a time"),
        ("file,label,Anfang,Ende\na,x,0.1,0.5\n", "'Anfang' looks like a time"),
        ("file,label,start,Ende\na,x,0.1,0.5\n", "'Ende' looks like a time"),
        ("file,label,time,duration\na,x,05:30,1\n", "'time' looks like a time"),
        ("file,label,start\na,x,0.5\n", "needs an end"),
        ("file,label,start_sample,end_sample\na,x,0,800\n", "rate that is unknown"),
        ('file,label,start_ms,end_ms\na,x,0,"1,000"\n', "thousands or decimals"),
        ("tape file no,label,start,end\na,x,0,1\n", "'tape file no' looks like file names"),
        ("file,label,is_test\na,x,1\n", "'is_test' looks like a split"),
        ("file,label,split\na,x,train\nb,x,spare\n", "spare in 'split' is not train, valid or test"),
        ("file,label,Label\na,x,y\n", "could be the label"),
        ("file,animal\na,x\n", "no heading names the label among 'animal'"),
        ("file,label\na,x\nb,\n", "t.csv:3: the label is empty"),
        ('file,label\na,"Owl, Barn"\nb,"Owl, Tawny"\n', "several labels, or one?"),
    ],
)
def test_what_is_unclear_is_refused(text, cause):
    assert cause in refused("prepare-data", "csv", write_file("t.csv", text), "data")


def test_measurements_of_whole_files_are_not_times():
    assert clips("file,label,duration,lat,lon,low_hz,high_hz\na,x,1.0,4.5,7.1,100,900\n") == [("a", "x")]


@pytest.mark.parametrize(
    ("heading", "cells", "options", "expected"),
    [
        ("label", ["x;y", "x | z"], [], [("x", "y"), ("x", "z")]),
        ("label", ["x, y", "x"], [], [("x", "y"), ("x",)]),
        ("tags", ["x, y", "z"], [], [("x", "y"), ("z",)]),
        ("labels", ["['x, y', 'z']", "[]", "['z']"], [], [("x, y", "z"), ("background",), ("z",)]),
        ("labels", ["Chirp, tweet,Speech", "Speech"], [], [("Chirp, tweet", "Speech"), ("Speech",)]),
        ("label", ["Chirp, tweet", "Speech"], [], [("Chirp, tweet",), ("Speech",)]),
        ("label", ["x,y", "x"], ["--columns", "label=label"], [("x,y",), ("x",)]),
        ("label", ["x, y", "x, z"], ["--columns", "labels=label"], [("x", "y"), ("x", "z")]),
    ],
)
def test_cells_with_several_labels(heading, cells, options, expected):
    rows = "".join(f"{name}\t{cell}\n" for name, cell in zip("abc", cells, strict=False))
    assert [clip[1:] for clip in clips(f"file\t{heading}\n{rows}", *options)] == expected


@pytest.mark.parametrize(
    "text", ["file,label\na,x\na,y\nb,y\n", "file,x,y\na,1,1\nb,0,1\n", "a.wav,x\na.wav,y\nb.wav,y\n"]
)
def test_other_ways_to_give_tags(text):
    assert clips(text) == [("a", "x", "y"), ("b", "y")]


def test_a_label_file_may_be_such_a_table():
    assert read_targets(write_file("labels.csv", 'Key;Tags\na;"x,y"\n'))["a"].tags == ("x", "y")


def test_other_encodings_need_a_mark_or_the_option():
    Path("t.csv").write_bytes("file,label\na,música\n".encode("cp1252"))
    assert "t.csv:2: not UTF-8 text" in refused("prepare-data", "csv", "t.csv", "data")
    assert prepared("csv", "t.csv", "--encoding", "cp1252").classes == ["música"]
    Path("t.csv").write_bytes("file,label\ra,música\r".encode("utf-16"))
    assert prepared("csv", "t.csv", "--encoding", "cp1252").classes == ["música"]
    assert "not a text encoding" in refused("prepare-data", "csv", "t.csv", "data", "--encoding", "hex")


HEADINGS = ["file", "start", "end_ms", "duration", "label", "tags", "split", "fold", "Selection", "Begin Time", "x", ""]
CELLS = ["a", "b.wav", "", "0", "0.5", "900", "POS", "UNK", "x,y", "test", "train", '[{"start":0}]', "[]", ";"]


@pytest.mark.parametrize("kind", ["csv", "annotations"])
@given(
    st.lists(st.sampled_from(HEADINGS), max_size=5), st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=3)
)
def test_any_table_is_read_or_cleanly_refused(kind, header, rows):
    write_file("a.tsv", "".join("\t".join(cells) + "\n" for cells in [header, *rows]))
    source = ["a.tsv"] if kind == "csv" else [".", "--annotations", "a.tsv"]
    result = invoke("prepare-data", kind, *source, "data")
    assert "error: " in result.stderr if result.exit_code else read_targets("data")
