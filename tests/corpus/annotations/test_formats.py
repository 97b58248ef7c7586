import itertools

import numpy as np
import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.corpus.datadir import read_data_dir, stretches_of
from tests.support.media import write_wav
from tests.support.stages import ODD, invoke, refused, run

EVENTS = [(0.1, 0.4, "dog bark"), (0.35, 0.8, "música"), (0.9, 1.0, "speech")]
ODD_FILES = sorted(path for path in (ODD / "ann").rglob("*") if path.is_file())
ROWS = "clip.wav,0.1,0.4,dog bark\nclip.wav,0.35,0.8,música\nclip.wav,0.9,1.0,speech\n"
SEMICOLONS = ROWS.replace(",", ";").replace("0.", "0,").replace("1.0", "1,0")
TEXTGRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n1\n<exists>\n1\n'
    '"TextTier"\n"calls"\n0\n1\n1\n0.5\n"say ""hi"""\n'
)


@pytest.fixture(autouse=True)
def media(tmp_path):
    write_wav(tmp_path / "media/clip.wav")
    write_wav(tmp_path / "media/silence.wav", hertz=0)


def prepare(*options):
    run("prepare-data", "annotations", "media", "data", *options)
    return read_data_dir("data")


def events(path, *options):
    clips = prepare("--no-background", "--annotations", path, *options).clips
    assert {clip.recording for clip in clips} == {"clip"}
    return [(*clip.span, clip.label) for clip in clips]


@pytest.mark.parametrize("path", ODD_FILES, ids=lambda path: str(path.relative_to(ODD)))
def test_every_odd_file_gives_the_expected_events(path):
    expected = [(0.1, 0.4, "dog_bark"), *EVENTS[1:]] if path.suffix == ".rttm" else EVENTS
    assert events(path) == expected
    assert path.parent.name == "ann" or events(path.parent) == expected


@pytest.mark.parametrize(
    "text",
    [
        "file,onset,offset,label\n" + ROWS,
        ROWS,
        ROWS.replace(",", "\t"),
        SEMICOLONS,
        ("\ufeffField notes;;;\n;;;\n File ;ONSET (s);Offset (s);Label\n" + SEMICOLONS + ";;;\n").replace("\n", "\r\n"),
        "sep=,\nFilename,Start,End,Class\n" + ROWS.replace("ú", "u\u0301").replace("clip.wav", "CLIP"),
        'label,notes,end,start\n"dog  bark","a, b","0,4","0,1"\nmúsica,,0:00.8,0:00.35\nspeech,,1,.9\n',
        "0.1,0.4,dog bark\n0.35,0.8,música\n0.9,1,speech\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "clip.CSV").write_bytes(text.encode())
    assert events("clip.CSV") == EVENTS


def test_elan_files_with_a_time_origin_and_a_comment_tier():
    document = pympi.Eaf()
    document.add_linked_file("clip.wav", time_origin="100")
    document.add_linguistic_type("comment", "Symbolic_Association", timealignable=False)
    document.add_tier("music")
    document.add_tier("notes", "comment", parent="default")
    for (onset, offset, label), tier in zip(EVENTS, ("default", "music", "default"), strict=True):
        document.add_annotation(tier, round(1000 * onset) - 100, round(1000 * offset) - 100, label)
    document.add_ref_annotation("notes", "default", 100, "loud")
    document.to_file("clip.eaf")
    assert events("clip.eaf") == EVENTS
    assert events("clip.eaf", "--tiers", "notes") == [(0.1, 0.4, "loud")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("clip.TextGrid", TEXTGRID, (0.4, 0.6, 'say "hi"')),
        ("clip.txt", '0.95\t0.95\t"tick, tock\n', (0.85, 1.0, '"tick, tock')),
        ("clip.wav.txt", "0.1\t0.2\t7\n", (0.1, 0.2, "7")),
        ("clip.lab", "1000000 2000000 'a b' -3.5 word\n///\n0 9000000 other\n", (0.1, 0.2, "a b")),
        ("clip.lab", "0.1 0.2 a b\n", (0.1, 0.2, "a b")),
        ("all.rttm", ";; comment\nNON-LEX clip 1 0.1 0.1 <NA> laugh bob <NA>\n", (0.1, 0.2, "laugh")),
    ],
)
def test_each_format_as_its_tool_defines_it(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert events(name, "--point-length", 0.2) == [expected]


def test_sets_stay_apart_and_only_annotated_files_have_background(tmp_path):
    write_wav(tmp_path / "media/clip.wav", seconds=2)
    (tmp_path / "a.csv").write_text("clip,0.1,0.3,wind\n")
    (tmp_path / "b.csv").write_text("clip,0.1,0.3,wind\nclip,0.2,0.6,rain\n")
    data = prepare("--annotations", "CMU=a.csv", "--annotations", "Stanford=b.csv")
    assert list(data.recordings) == ["clip"]
    assert [(*clip.span, clip.label) for clip in data.clips] == [
        (0.1, 0.3, "wind (CMU)"),
        (0.1, 0.3, "wind (Stanford)"),
        (0.2, 0.6, "rain (Stanford)"),
        (0.6, 2, "background"),
    ]


def test_equal_names_in_different_folders_stay_apart(tmp_path):
    for site, hertz in (("north", 300), ("south", 600)):
        write_wav(tmp_path / "media" / site / "day 1.wav", hertz=hertz)
        (tmp_path / "notes" / site).mkdir(parents=True)
        (tmp_path / "notes" / site / "day 1.txt").write_text(f"0\t1\t{site}\n")
    data = prepare("--annotations", "notes")
    assert [data.recordings[clip.recording].split("/")[-2] == clip.label for clip in data.clips] == [True, True]
    (tmp_path / "a.csv").write_text("day 1.wav,0,1,bird\n")
    assert "could be" in refused("prepare-data", "annotations", "media", "other", "--annotations", "a.csv")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "clip,0,1,x\n\nclip,0.5,0.2,x\n", "a.csv:3: the segment ends at 0.2 s"),
        ("a.csv", "clip,-1,1,x\n", "a.csv:1: the segment starts at -1 s"),
        ("a.csv", "clip,5,6,x\n", "a.csv:1: x: starts at 5.000 s, after the recording ends"),
        ("a.csv", "clip,0,1,x\nclip,0,nan,x\n", "a.csv:2: 'nan' is not a time"),
        ("a.csv", "clip,0,1,\n", "a.csv:1: the event at 0 s has no label"),
        ("a.csv", "lost,0,1,x\n", "a.csv:1: no audio or video file lost"),
        ("a.csv", "file,onset,offset,label\nclip,0,1,0,4,x\n", "a.csv:2: 6 cells under 4 headings"),
        ("a.csv", "what,when,till,why\nclip,0,1,x\n", "a.csv:1: no header"),
        ("a.mlf", '#!MLF!#\n"*/clip.lab"\n0 1000000 x\n', "a.mlf:2: truncated"),
        ("a.rttm", "SPEAKER clip 1 0 1 <NA> <NA> dog bark <NA>\n", "a.rttm:1: 'bark' is no confidence"),
        ("clip.eaf", "<ANNOTATION_DOCUMENT", "clip.eaf: damaged"),
    ],
)
def test_bad_annotations_give_the_line_and_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in refused("prepare-data", "annotations", "media", "data", "--annotations", name)
    assert not (tmp_path / "data").exists()


def test_a_textgrid_that_is_cut_short_never_loses_events_silently(tmp_path):
    text = (ODD / "ann/textgrid_utf16/clip.TextGrid").read_text("utf-16")
    for size in range(0, len(text.rstrip()), 7):
        (tmp_path / "clip.TextGrid").write_text(text[:size])
        assert "clip.TextGrid" in refused(
            "prepare-data", "annotations", "media", "data", "--annotations", "clip.TextGrid"
        )


def test_one_long_recording_gives_folds_that_are_blocks_with_gaps(tmp_path):
    write_wav(tmp_path / "media/clip.wav", seconds=600, rate=1000, hertz=100)
    calls = np.arange(4, 590, 13.7).round(2)
    (tmp_path / "a.csv").write_text("".join(f"clip,{onset},{onset + 0.5},call\n" for onset in calls))
    blocks = stretches_of(prepare("--annotations", "a.csv"))
    assert sum(block.offset - block.onset for block in blocks) == pytest.approx(600)
    clips = prepare("--annotations", "a.csv", "--num-folds", 5).clips
    assert [clip.span[0] for clip in clips if clip.label == "call"] == pytest.approx(calls)
    assert {clip.fold for clip in clips if clip.label == "call"} == set("12345")
    assert min(b.span[0] - a.span[1] for a, b in itertools.pairwise(clips) if a.fold != b.fold) > 2.99


@pytest.mark.parametrize("path", ODD_FILES, ids=lambda path: str(path.relative_to(ODD)))
@given(position=st.floats(0, 1), junk=st.text("\t\n ,;\"'\\.-019e*<é\0", max_size=5), removed=st.integers(0, 9))
def test_garbled_annotations_give_segments_or_a_clean_error(tmp_path, path, position, junk, removed):
    text = path.read_text("utf-16" if path.suffix == ".TextGrid" else "utf-8")
    at = int(position * len(text))
    (tmp_path / path.name).write_text(text[:at] + junk + text[at + removed :])
    result = invoke("prepare-data", "annotations", "media", "data", "--annotations", path.name)
    if result.exit_code:
        assert path.name in result.stderr.splitlines()[-1]
    else:
        assert all(clip.is_whole or 0 <= clip.span[0] < clip.span[1] <= 1 for clip in read_data_dir("data").clips)
