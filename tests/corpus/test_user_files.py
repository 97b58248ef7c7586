"""Ordinary files, as users' tools write them. The recordings that they name are made here."""

import json
import shutil

import pytest

from tests.support.corpora import described, parts_of, prepared, stems, write_sounds
from tests.support.stages import ROOT, refused, run

DOG_AND_CAT = [("clip", 0.1, 0.4, "dog"), ("clip", 0.5, 0.9, "cat")]
OWL_AND_FROG = [("clip", 0.1, 0.4, "owl"), ("clip", 0.5, 0.9, "frog")]


def copy_case(case, *sounds):
    shutil.copytree(ROOT / "tests/user_files" / case, ".", dirs_exist_ok=True)
    write_sounds(*sounds, seconds=3)


def events(folder, annotations):
    return described(prepared("annotations", folder, "--annotations", annotations, "--no-background"))


@pytest.mark.parametrize(
    ("case", "annotations", "expected"),
    [
        ("audacity_numeric_labels", "clip.txt", [("clip", 0.1, 0.4, "1"), ("clip", 0.5, 0.9, "2")]),
        ("raven_default_name", "audio", OWL_AND_FROG),
        ("raven_species_column", "clip.txt", OWL_AND_FROG),
        ("raven_no_label_column", "clip.txt", [("clip", 0.1, 0.4, "event"), ("clip", 0.5, 0.9, "event")]),
        ("birdnet_results", "clip.BirdNET.results.csv", [("clip", 0, 3, "Common Cuckoo"), ("clip", 0, 3, "Tawny Owl")]),
        ("unit_suffix_headings", "events.csv", DOG_AND_CAT),
        ("unit_suffix_headings", "mixed.csv", DOG_AND_CAT),
        ("fewshot_pos_neg", "clip.csv", [("clip", 0.1, 0.4, "OWL"), ("clip", 0.5, 0.9, "FROG")]),
        ("space_separated_events", "clip.txt", DOG_AND_CAT),
        ("start_and_duration", "events.csv", DOG_AND_CAT),
        ("labelstudio_upload_prefix", "export.json", DOG_AND_CAT),
        ("xlsx_table", "events.xlsx", DOG_AND_CAT),
        ("excel_unicode_text", "events.txt", [("clip", 0.1, 0.4, "dog"), ("clip", 0.5, 0.9, "música")]),
    ],
)
def test_annotations_of_one_recording(case, annotations, expected):
    copy_case(case, "audio/clip.wav")
    assert events("audio", annotations) == expected


def test_tut_tables_have_a_scene_before_the_times():
    copy_case("tut_five_columns", "audio/street/a001.wav")
    assert events("audio", "meta.txt") == [("a001", 0.1, 0.4, "car"), ("a001", 0.5, 0.9, "people walking")]


def test_raven_times_count_from_the_start_of_each_file():
    copy_case("raven_file_offset_ignored", "audio/dusk1.wav", "audio/dusk2.wav")
    assert events("audio", "selections.txt") == [("dusk1", 0.2, 0.6, "owl"), ("dusk2", 0.3, 0.8, "frog")]


def test_a_recorders_logs_are_passed_over_and_reported():
    copy_case("recorder_log_beside_labels", "card/20240501_210000.WAV")
    assert [event[1:] for event in events("card", "card")] == [(0.1, 0.4, "owl"), (0.5, 0.9, "frog")]
    messages = run("prepare-data", "annotations", "card", "again", "--annotations", "card").stderr
    assert "card/CONFIG.TXT, card/UNIT01_Summary.txt" in messages


def test_another_sites_events_are_not_put_on_a_file_of_the_same_name():
    copy_case("other_site_same_name", "siteA/day1.wav")
    assert "siteB/day1.wav" in refused("prepare-data", "annotations", "siteA", "out", "--annotations", "events.csv")
    shutil.move("siteA", "renamed")
    assert "siteB/day1.wav" in refused("prepare-data", "annotations", "renamed", "out", "--annotations", "events.csv")


@pytest.mark.parametrize(
    ("case", "table", "sounds", "expected"),
    [
        ("csv_times_ignored", "clips.csv", "yard porch", [("porch", 0.5, 0.9, "cat"), ("yard", 0.1, 0.4, "dog")]),
        (
            "labelstudio_csv",
            "export.csv",
            "5e6f7a8b-yard porch",
            [("5e6f7a8b-yard", 0.1, 0.4, "dog"), ("5e6f7a8b-yard", 0.5, 0.9, "cat"), ("porch", 0.2, 0.7, "dog")],
        ),
        *(
            (
                "multilabel_cell",
                table,
                "clip1 clip2 clip3",
                [("clip1", "Dog"), ("clip2", "Speech"), ("clip3", "Dog", "Speech")],
            )
            for table in ("clips.csv", "weak.tsv")
        ),
        ("dcase_clip_headings", "meta.csv", "audio/1001 audio/1002", [("1001", "park"), ("1002", "tram")]),
        ("dcase_clip_headings", "tags.csv", "audio/1001 audio/1002", [("1001", "Bark"), ("1002", "Meow")]),
    ],
)
def test_tables_of_clips(case, table, sounds, expected):
    copy_case(case, *(f"{name}.wav" for name in sounds.split()))
    assert described(prepared("csv", table)) == expected


def test_a_split_column_is_followed():
    copy_case("split_column_ignored", *(f"{kind}{n}.wav" for kind in ("cat", "dog") for n in "1234"))
    prepared("csv", "clips.csv")
    parts = parts_of()
    assert stems(parts["test"]) == {"cat4", "dog4"}
    assert stems(parts["train"]) | stems(parts["valid"]) == {"cat1", "cat2", "cat3", "dog1", "dog2", "dog3"}


def test_split_folders_are_not_classes():
    parts = {1: "train", 2: "train", 3: "test"}
    write_sounds(*(f"corpus/{parts[n]}/{kind}/{kind}{n}.wav" for kind in ("cat", "dog") for n in parts))
    assert prepared("folders", "corpus").classes == ["cat", "dog"]
    assert stems(parts_of()["test"]) == {"cat3", "dog3"}


@pytest.mark.parametrize(
    ("case", "reference", "estimate", "f1"),
    [
        ("score_pools_files", "reference.csv", "estimate.csv", 0),
        ("raven_views_scored_twice", "reference.txt", "estimate.tsv", 100),
        ("raven_file_offset_ignored", "selections.txt", "estimate.txt", 100),
    ],
)
def test_scores(case, reference, estimate, f1):
    copy_case(case)
    figures = json.loads(run("score-events", "--json", reference, estimate).stdout)["event_based"]
    assert (figures["reference"], figures["f1"]) == (2, f1)
