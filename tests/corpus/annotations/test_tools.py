"""The files of Raven, Audacity, BirdNET, Label Studio and detect."""

import json

import pytest

from aclib.corpus.datadir import stretches_of
from tests.support.corpora import described, prepared, write_file, write_sounds
from tests.support.stages import ROOT, refused, run

EXPECTED = [("a", 0.1, 0.4, "barn owl"), ("a", 0.5, 0.9, "frog")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
FIRST, SECOND = "1\tSpectrogram 1\t1\t0.1\t0.4\t0\t900", "2\tSpectrogram 1\t1\t0.5\t0.9\t0\t900"
BIRDNET_RAVEN = f"{RAVEN}\tCommon Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"


@pytest.fixture(autouse=True)
def sounds(in_tmp_path):
    write_sounds("audio/a.wav", "audio/b.wav")


def read(name, *options):
    return prepared("annotations", "audio", "--annotations", name, "--no-background", *options)


def events(name, text, *options):
    return described(read(write_file(name, text), *options))


def message(name, text):
    return refused("prepare-data", "annotations", "audio", "data", "--annotations", write_file(name, text))


def test_what_crowsetta_writes():
    import crowsetta
    import pandas

    boxes = [(onset, offset, 100.0, 900.0, label) for _, onset, offset, label in EXPECTED]
    columns = ["begin_time_s", "end_time_s", "low_freq_hz", "high_freq_hz"]
    formats = crowsetta.formats
    formats.bbox.Raven(pandas.DataFrame(boxes, columns=[*columns, "annotation"]), "x.txt", "Species").to_file("a.txt")
    assert described(read("a.txt")) == EXPECTED
    table = pandas.DataFrame(boxes, columns=[*columns, "label"])[[*columns[:2], "label", *columns[2:]]]
    formats.bbox.AudBBox(table, "x.txt").to_file("a.txt")
    assert described(read("a.txt")) == EXPECTED
    onsets, offsets, _, _, labels = zip(*boxes, strict=True)
    formats.seq.AudSeq(onsets, offsets, labels, "x.txt").to_file("a.txt")
    assert described(read("a.txt")) == EXPECTED


TABLES = {
    "raven": f"{RAVEN}\tAvg Power (dB)\tAnnotation\tWho\n{FIRST}\t50\t\tbarn owl\n{SECOND}\t40\t\tfrog\n",
    "birdnet": f"{BIRDNET_RAVEN}{FIRST}\tbarn owl\tbrnowl\t0.9\tD:\\x\\a.wav\t0.1\n"
    f"{SECOND}\tfrog\tf\t0.8\tD:\\x\\a.wav\t0.5\n",
    "kaleidoscope": "INDIR\tFOLDER\tIN FILE\tOFFSET\tDURATION\tscientific_name\tcommon_name\tconfidence\n"
    "/x\taudio\ta.wav\t0.1\t0.3\tTyto alba\tbarn owl\t0.9\n/x\taudio\ta.wav\t0.5\t0.4\tRana\tfrog\t0.8\n",
    "detect": "filename\tonset\toffset\tevent_label\tconfidence\tdatetime\n"
    "audio/a.wav\t0.1\t0.4\tbarn owl\t0.9\t2024-05-01T21:00:00.1\naudio/a.wav\t0.5\t0.9\tfrog\t0.8\t\n",
    "audacity with confidence": "0.1\t0.4\tbarn owl\t0.9132\n0.5\t0.9\tfrog\t1.0000\n",
    "tut": "a.wav\tstreet\t0.1\t0.4\tbarn owl\tmixture\ta\na.wav\tstreet\t0.5\t0.9\tfrog\tmixture\ta\n",
}
WAYS_TO_SAVE = {
    "as written": lambda text: text,
    "commas": lambda text: text.replace("\t", ","),
    "semicolons and decimal commas": lambda text: text.replace("\t", ";").replace("0.", "0,"),
    "title, empty rows and CRLF": lambda text: f"\ufeffSurvey of May\n\n{text}\t\t\n".replace("\n", "\r\n\r\n"),
    "capitals": lambda text: text.upper().replace("BARN OWL", "barn owl").replace("FROG", "frog"),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("table", TABLES)
def test_tables_however_they_were_saved(table, way):
    assert events("a.txt", WAYS_TO_SAVE[way](TABLES[table])) == EXPECTED


def test_json_lines():
    rows = [dict(zip(("filename", "onset", "offset", "event_label"), row, strict=True)) for row in EXPECTED]
    assert events("found.jsonl", "".join(json.dumps(row | {"probability": 0.9}) + "\n" for row in rows)) == EXPECTED


def test_raven_asks_which_of_the_users_columns_is_the_label():
    text = f"{RAVEN}\tWho\tSex\n{FIRST}\tbarn owl\tf\n{SECOND}\tfrog\tm\n"
    assert "among 'Who', 'Sex'; give --columns label=HEADING" in message("a.txt", text)
    assert events("a.txt", text, "--columns", "label=who") == EXPECTED


def test_raven_over_several_files_needs_the_file_offset():
    assert "File Offset" in message("t.txt", f"{RAVEN}\tBegin File\n{FIRST}\ta.wav\n{SECOND}\tb.wav\n")


def test_a_raven_selection_that_runs_into_the_next_file():
    text = f"{RAVEN}\tBegin File\tEnd File\tFile Offset (s)\n1\tWaveform 1\t1\t5.8\t6.7\t0\t9\ta.wav\tb.wav\t0.8\n"
    assert events("t.txt", text) == [("a", 0.8, 1, "event"), ("b", 0, 0.7, "event")]


def test_a_folder_of_birdnet_results_with_a_file_in_which_it_found_nothing():
    write_file("found/a.BirdNET.selection.table.txt", TABLES["birdnet"])
    write_file(
        "found/b.BirdNET.selection.table.txt", f"{BIRDNET_RAVEN}1\tS\t1\t0\t3\t0\t9\tnocall\tnocall\t1.0\tb.wav\t0\n"
    )
    write_file(
        "found/BirdNET_analysis_params.csv", "File splitting duration,Segment length,Sample rate\n600,3.0,48000\n"
    )
    data = read("found")
    assert described(data) == EXPECTED
    assert [stretch.recording for stretch in stretches_of(data)] == ["a", "b"]


def test_in_a_folder_an_unreadable_file_named_after_a_recording_is_an_error():
    write_file("labels/a.txt", "0.1\t0.4\towl\n")
    write_file("labels/b.txt", "an owl at about two seconds\n")
    assert "b.txt:1: no header" in refused("prepare-data", "annotations", "audio", "data", "--annotations", "labels")


def task(url, *annotations):
    return {"data": {"audio": url}, "annotations": list(annotations), "predictions": [marked(("x", 0, 1))]}


def marked(*regions, **flags):
    values = [{"start": start, "end": end, "labels": [label]} for label, start, end in regions]
    return {"result": [{"type": "labels", "value": value} for value in values], **flags}


def test_label_studio_tasks_count_only_where_someone_finished_them():
    write_sounds("audio/c d.wav", "audio/e.wav")
    tasks = [
        task("/data/local-files/?d=audio/a.wav", marked(("owl", 0, 1)), marked(("frog", 0, 1), ground_truth=True)),
        task("s3://bucket/b.wav?signature=1", marked(was_cancelled=True)),
        task("https://example.org/c%20d.wav", marked()),
        task("/data/upload/2/0123abcd-e.wav", {"result": [{"value": {"choices": ["rain", "wind"]}}]}),
    ]
    write_file("export.json", json.dumps(tasks))
    assert "leaving out 1 tasks" in run("prepare-data", "auto", "audio", "data", "--annotations", "export.json").stderr
    found = {stretch.recording: stretch.targets.labels for stretch in stretches_of(read("export.json"))}
    assert found == {"a": ("frog",), "c_d": (), "e": ("rain", "wind")}


def test_label_studio_short_json_with_regions_and_choices():
    regions = [{"start": onset, "end": offset, "labels": [label]} for _, onset, offset, label in EXPECTED]
    common = {"annotator": 1, "annotation_id": 1, "lead_time": 2.5}
    rows = [{"audio": "a.wav", "sound": regions}, {"audio": "b.wav", "weather": {"choices": ["rain", "wind"]}}]
    assert events("export.json", json.dumps([row | common for row in rows])) == [*EXPECTED, ("b", "rain", "wind")]


def test_a_damaged_workbook_is_one_clear_error(tmp_path):
    whole = (ROOT / "tests/user_files/xlsx_table/events.xlsx").read_bytes()
    (tmp_path / "t.xlsx").write_bytes(whole[: len(whole) // 2])
    assert "t.xlsx: damaged" in refused("prepare-data", "annotations", "audio", "data", "--annotations", "t.xlsx")


@pytest.mark.parametrize("text", ["0.1\t0.4\t\n", f"{RAVEN}\tAnnotation\n{FIRST}\t\n"])
def test_events_that_were_left_without_labels_can_be_one_class(text):
    assert "give --columns label= if all are of one class" in message("a.txt", text)
    assert events("a.txt", text, "--columns", "label=") == [("a", 0.1, 0.4, "event")]


def test_a_name_whose_spaces_became_underscores():
    write_sounds("audio/day 1.wav", "audio/day 2.wav", "audio/day_2.wav")
    assert events("t.csv", "day_1,0,1,x\nday_2,0,1,y\n") == [("day 1", 0, 1, "x"), ("day_2", 0, 1, "y")]
