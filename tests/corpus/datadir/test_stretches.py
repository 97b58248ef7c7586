import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.core.errors import AclibError
from aclib.core.events import Event
from aclib.core.targets import Targets
from aclib.core.timeline import Timeline
from aclib.corpus.datadir import read_data_dir, stretches_of
from aclib.corpus.labels import read_keys, read_labels, read_targets
from tests.support.corpora import described, parts_of, prepared, write_file, write_sounds

HEADER = "file,onset,offset,label\n"


def annotated(text, *options):
    return prepared("annotations", "audio", "--annotations", write_file("events.csv", text), *options)


def targets(data):
    return {stretch.recording: stretch.targets for stretch in stretches_of(data)}


@pytest.mark.parametrize("background", ["--background", "--no-background"])
def test_events_tags_and_empty_files_in_one_corpus(background):
    write_sounds(*(f"audio/{name}.wav" for name in ("timed", "tagged", "both", "empty", "unlisted")), seconds=3)
    rows = "timed,0.1,1,owl\ntimed,1.2,2,owl\ntimed,,,owl\ntagged,,,owl;frog\nboth,1,2,owl\nboth,,,frog\nempty,,,\n"
    data = annotated(HEADER + rows, background)
    assert targets(data) == {
        "timed": Targets(events=(Event(0.1, 1, "owl"), Event(1.2, 2, "owl"))),
        "tagged": Targets(tags=("frog", "owl")),
        "both": Targets(events=(Event(1, 2, "owl"),), tags=("frog",)),
        "empty": Targets(),
    }
    spans = {stretch.recording: (stretch.onset, stretch.offset) for stretch in stretches_of(data)}
    assert spans == {"timed": (0, 3), "tagged": (0, None), "both": (0, 3), "empty": (0, 3)}
    gaps = [clip[:3] for clip in described(data) if clip[-1] == "background"]
    assert gaps == ([("empty", 0, 3), ("timed", 2, 3)] if background == "--background" else [])
    assert sorted(key for stretch in stretches_of(data) for key in stretch.keys) == sorted(read_keys("data"))


@pytest.mark.parametrize(("name", "text"), [("quiet.txt", ""), ("quiet.csv", "start,end,label\n")])
def test_an_empty_label_file_is_an_example_of_background(name, text):
    write_sounds("audio/calls.wav", "audio/quiet.wav", seconds=0.3)
    write_file("labels/calls.txt", "0.1\t0.2\towl\n")
    write_file(f"labels/{name}", text)
    data = prepared("annotations", "audio", "--annotations", "labels")
    assert described(data) == [("calls", 0.1, 0.2, "owl"), ("quiet", 0, 0.3, "background")]


def test_background_has_one_spelling_and_no_targets():
    write_sounds("audio/Background/a.wav", "audio/BACKGROUND/b.wav", "audio/dog/c.wav")
    data = prepared("folders", "audio")
    assert data.classes == ["background", "dog"]
    assert list(targets(data).values()) == [Targets(), Targets(), Targets(tags=("dog",))]
    write_file("events.csv", "c,0,0.5,dog\nc,0.5,1,Background\n")
    data = prepared("annotations", "audio", "--annotations", "mine=events.csv")
    assert data.classes == ["background", "dog (mine)"]
    assert read_labels(write_file("labels", "a Background\n")) == {"a": "background"}


def test_unknown_time_is_neither_an_event_nor_background():
    write_sounds("audio/a.wav", seconds=4)
    data = annotated("Audiofilename,Starttime,Endtime,OWL,FROG\na.wav,0,1,POS,NEG\na.wav,2,3,UNK,NEG\n")
    assert targets(data)["a"] == Targets(events=(Event(0, 1, "OWL"),), unexamined=(Event(2, 3, "OWL"),))
    assert described(data) == [("a", 0, 1, "OWL"), ("a", 1, 2, "background"), ("a", 3, 4, "background")]


def test_a_named_set_says_nothing_of_the_recordings_that_it_does_not_list():
    write_sounds("audio/a.wav", "audio/b.wav")
    write_file("birds.csv", "a,0,1,owl\nb,,,\n")
    write_file("frogs.csv", "b,0,1,toad\n")
    data = prepared("annotations", "audio", "--annotations", "x=birds.csv", "--annotations", "y=frogs.csv")
    assert {name: own.unexamined for name, own in targets(data).items()} == {"a": (Event(0, 1, "toad (y)"),), "b": ()}


@pytest.mark.parametrize("kind", ["csv", "annotations"])
def test_a_table_of_tags(kind):
    write_sounds("a.wav", "b.wav", "c.wav")
    write_file("tags.csv", 'filename,labels\na.wav,"dog bark,owl"\nb.wav,owl\nc.wav,\n')
    data = prepared("csv", "tags.csv") if kind == "csv" else prepared(kind, ".", "--annotations", "tags.csv")
    assert not data.is_timed
    expected = {"a": Targets(tags=("dog bark", "owl")), "b": Targets(tags=("owl",)), "c": Targets()}
    assert targets(data) == read_targets("data") == read_targets("data/utt2label") == expected
    for path in ("data", "data/utt2label"):
        assert read_keys(path) == ["a", "b", "c"]
        with pytest.raises(AclibError, match=r"a has several labels \(dog bark, owl\).*sed"):
            read_labels(path)


def test_in_a_hand_made_directory_only_the_segments_were_examined():
    write_file("data/wav.scp", "tape tape.wav\n")
    write_file("data/segments", "u tape 1 2\nv tape 5 -1\n")
    write_file("data/utt2label", "u dog\nv cat\n")
    found = [(own.onset, own.offset, own.keys, own.targets.tags) for own in stretches_of(read_data_dir("data"))]
    assert found == [(1, 2, ("u",), ("dog",)), (5, None, ("v",), ("cat",))]
    assert read_labels("data") == {"u": "dog", "v": "cat"}


def test_an_events_clip_also_holds_the_events_that_overlap_it():
    write_sounds("audio/a.wav")
    annotated("a,0.1,0.5,owl\na,0.4,0.9,frog\n")
    assert [own.events for own in read_targets("data").values()] == [
        (Event(0.1, 0.5, "owl"), Event(0.4, 0.5, "frog")),
        (Event(0.4, 0.5, "owl"), Event(0.4, 0.9, "frog")),
    ]


@pytest.mark.parametrize("options", [["--test-fold", 2], ["--valid-share", 0.3]])
@pytest.mark.parametrize("background", ["--background", "--no-background"])
def test_the_parts_of_a_long_recording_have_their_own_blocks_with_gaps_between(background, options):
    write_sounds("audio/a.wav", seconds=400)
    rows = "".join(f"a,{onset},{onset + 2},POS\na,{onset + 3},{onset + 4},UNK\n" for onset in range(1, 300, 7))
    annotated("file,start,end,owl\n" + rows, background)
    blocks = sorted(
        ((block, name) for name, part in parts_of("data", *options).items() for block in stretches_of(part)),
        key=lambda pair: pair[0].onset,
    )
    assert len(blocks) == 25
    assert {name for _, name in blocks} == {"train", "valid", "test"}
    assert any(block.targets.unexamined for block, _ in blocks)
    for (earlier, its_part), (later, other_part) in itertools.pairwise(blocks):
        assert later.onset - earlier.offset > (2.99 if its_part != other_part else -1e-9)
    for block, _ in blocks:
        # Whatever a block counts as examined has all of its events, and no others.
        calls = [(max(onset, block.onset), min(onset + 2, block.offset)) for onset in range(1, 300, 7)]
        seconds = sum(event.offset - event.onset for event in block.targets.events)
        assert seconds == pytest.approx(sum(max(0, end - start) for start, end in calls), abs=1e-2)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("stretches", "a 0 5 s\na 4 9 s\n", "stretches:2: this stretch overlaps"),
        ("stretches", "a 0 5\n", "stretches:1: a line is"),
        ("unexamined", "b 0 5 owl\n", "unexamined:1: wav.scp has no recording b"),
    ],
)
def test_bad_lines_are_named(name, text, cause):
    write_file("data/wav.scp", "a a.wav\n")
    write_file(f"data/{name}", text)
    with pytest.raises(AclibError, match=cause):
        read_data_dir("data")


@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(1, 9))), st.integers(0, 20), st.sampled_from([1, 5, math.inf])
)
def test_a_timeline_finds_what_a_search_of_all_events_finds(spans, onset, length):
    events = [Event(start, start + own_length, "x") for start, own_length in spans]
    cut = [Event(max(event.onset, onset), min(event.offset, onset + length), "x") for event in events]
    assert sorted(Timeline(events).between(onset, onset + length)) == sorted(e for e in cut if e.onset < e.offset)
