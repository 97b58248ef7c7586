"""A tiny run of every recipe, on synthetic sounds in each corpus's layout."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import soundfile

import aclib
from aclib.corpus.datadir import read_data_dir
from aclib.corpus.synthetic import SCENE, SOUNDS, synthesize
from aclib.io.model import read_model
from tests.support.server import serving
from tests.support.stages import ROOT, run, shell


def packed_corpus(corpus, folder, metadata, header, row, form, folds=3):
    """`row` formats a clip's line, whose first cell is its file."""
    lines = [header]
    for number, file in enumerate(sorted((corpus / "sounds").glob("*/*.wav"))):
        fold = number % folds + 1
        lines.append(row.format(number=number, fold=fold, label=file.parent.name))
        (audio := folder / "top/audio" / (f"fold{fold}" if form == "gztar" else "")).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, audio / lines[-1].split(",")[0])
    (folder / "top" / metadata).parent.mkdir()
    (folder / "top" / metadata).write_text("\n".join(lines))
    return Path(shutil.make_archive(folder, form, folder)).read_bytes()


def section(exp, title):
    """The rows of the table under a heading of RESULTS.md."""
    text = (exp / "RESULTS.md").read_text().split(f"## {title}")[1].split("\n## ")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:1] == "|"][2:]


def systems(exp):
    return json.loads((exp / "results.json").read_text())


def test_urbansound8k_downloads_and_makes_the_papers_table_and_figures(corpus, tmp_path):
    layout = ("metadata/UrbanSound8K.csv", "slice_file_name,fsID,fold,class", "{number}.wav,{number},{fold},{label}")
    content, exp = packed_corpus(corpus, tmp_path / "packed", *layout, "gztar"), tmp_path / "exp"
    with serving(content) as (url, _):
        options = ("--url", url, "--md5", hashlib.md5(content).hexdigest(), "--exp", exp)
        shell('aclib recipe urbansound8k --quick --tables --folds 2 "$@"', *options)
    assert "3 of the 10 official folds" in (exp / "RESULTS.md").read_text()
    table = section(exp, "Table 1")
    assert len(table) == 13
    assert float(table[0][2]) == round(systems(exp)["cnn"]["clip_accuracy"], 1) > 30
    assert set(systems(exp)) == {"cnn", "cnn-l2", "cnn-inner"}
    assert read_data_dir(exp / "splits/fold2/valid").folds == ["1"]
    assert all((exp / f"figures/fold2/figure{n}.png").read_bytes().startswith(b"\x89PNG") for n in (4, 5))


def test_esc10_and_esc50(corpus, tmp_path):
    layout = ("meta/esc50.csv", "filename,fold,category,esc10,src_file", "{number}.wav,{fold},{label},True,{number}")
    with serving(packed_corpus(corpus, tmp_path / "packed", *layout, "zip")) as (url, _):
        shell('aclib recipe esc10 --quick --folds 1 --systems hdnn-plus --url "$1"', url, cwd=tmp_path)
    shell('"$1"/recipes/esc50/run.sh --quick --folds 1 --systems gmm --corpus packed', ROOT, cwd=tmp_path)
    assert systems(tmp_path / "exp/esc10")["hdnn-plus"]["clip_accuracy"] > 60
    assert systems(tmp_path / "exp/esc50")["gmm"]["clip_accuracy"] > 40


def test_a_corpus_of_two_folds(corpus, tmp_path):
    layout = ("meta/esc50.csv", "filename,fold,category,esc10,src_file", "{number}.wav,{fold},{label},True,{number}")
    packed_corpus(corpus, tmp_path / "packed", *layout, "zip", folds=2)
    shell("aclib recipe esc50 --quick --systems gmm --corpus packed --exp exp", cwd=tmp_path)
    assert [fold["clips"] for fold in systems(tmp_path / "exp")["gmm"]["folds"].values()] == [30, 30]


def test_a_corpus_own_split_is_followed(corpus, tmp_path):
    for file in (corpus / "sounds").glob("*/*.wav"):
        folder = tmp_path / "sounds" / ("test" if file.stem <= "003" else "train") / file.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)
    result = shell("aclib recipe custom --quick --corpus sounds --exp custom", cwd=tmp_path)
    assert "classify ./custom/classifier.mdl" in result.stderr
    models = sorted(model.parts[-3:-1] for model in tmp_path.glob("custom/*/fold*/final.mdl"))
    assert models == [("cnn-plus", "foldtest"), ("sed", "foldtest")]
    assert (tmp_path / "custom/detector.mdl").samefile(tmp_path / "custom/sed/foldtest/final.mdl")
    shell("aclib recipe demo --quick --systems gmm --corpus sounds/train --test sounds/test --exp demo", cwd=tmp_path)
    for exp, system in ((tmp_path / "custom", "sed"), (tmp_path / "demo", "gmm")):
        assert {name: fold["clips"] for name, fold in systems(exp)[system]["folds"].items()} == {"test": 18}
        assert all("/test/" in path for path in read_data_dir(exp / "splits/foldtest/test").recordings.values())
    leak = "aclib recipe custom --quick --corpus sounds/train --test sounds/train --exp leak"
    assert "leak" in shell(leak, cwd=tmp_path, status=1).stderr.replace("leak/", "")


def test_trecvid_on_videos_of_synthetic_sounds(tmp_path):
    run("make-demo-corpus", "--clips", 20, "--seconds", 0.6, tmp_path / "sounds")
    run("prepare-data", "folders", tmp_path / "sounds", tmp_path / "data")
    shell('"$1" "$2"/egs/make_videos.py --clips-per-video 3 data videos', sys.executable, ROOT, cwd=tmp_path)
    grids = "--components 4 --contexts 5,9 --windows 49 --depths 1,3 --widths 2000"
    shell(
        f"aclib recipe trecvid --corpus videos --annotations S=videos/events.tsv --tables --quick --concepts 5 {grids}",
        cwd=tmp_path,
    )
    exp = tmp_path / "exp/trecvid"
    titles = ("Table 1", "Figure 2", "Table 2", "Table 3", "Table 4", "Frame accuracy per concept")
    assert [len(section(exp, title)) for title in titles] == [3, 2, 2, 2, 4, 5]
    assert section(exp, "Table 3")[1][2] == section(exp, "Table 4")[2][5]  # the DNN is trained once
    gain = 100 * (systems(exp)["hdnn"]["frame_accuracy"] / systems(exp)["gmm"]["frame_accuracy"] - 1)
    assert section(exp, "Table 4")[0][6] == f"{gain:+.1f}%"

    videos = [set(read_data_dir(exp / "splits/fold1" / part).recordings) for part in ("train", "valid", "test")]
    assert sum(map(len, videos)) == len(set().union(*videos)) == 40
    ranking = json.loads((exp / "ranking/fold1/valid.json").read_text())["per_class"]
    (dropped,) = set(ranking) - set(read_model(exp / "hdnn/fold1/final.mdl").last.options["classes"])
    assert dropped.endswith(" (S)")
    assert ranking[dropped]["frame_accuracy"] == min(figures["frame_accuracy"] for figures in ranking.values())


def test_custom_on_one_long_recording_with_a_few_calls(tmp_path):
    random = np.random.default_rng(0)
    samples, onsets = random.normal(0, 0.003, 200 * 16000), range(3, 198, 10)
    for onset in onsets:
        samples[onset * 16000 :][:4800] += synthesize("bird", 0.3, random)
    (tmp_path / "field").mkdir()
    soundfile.write(tmp_path / "field/night.flac", samples, 16000)
    (tmp_path / "field/night.txt").write_text("".join(f"{onset}\t{onset + 0.3}\tcall\n" for onset in onsets))
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/prepare.conf").write_text("--num-folds=3")
    result = shell("aclib recipe custom --quick --corpus field --annotations field --conf conf", cwd=tmp_path)
    summary, model = systems(tmp_path / "exp/custom")["sed"], tmp_path / "exp/custom/sed/foldall/final.mdl"
    assert (len(summary["folds"]), summary["segment_f1"] > 80) == (3, True)
    assert set(systems(tmp_path / "exp/custom")) == {"sed"}
    assert "detect ./exp/custom/detector.mdl" in result.stderr
    assert (tmp_path / "exp/custom/detector.mdl").samefile(model)
    assert not (tmp_path / "exp/custom/classifier.mdl").exists()
    assert read_model(model).last.history["calibration"]
    events = aclib.load(model, "cpu").detect(tmp_path / "field/night.flac")
    assert {event.label for event in events} == {"call"}
    assert len({round(event.onset) for event in events}) == len(events) >= 15  # rejection costs some
    assert all(np.abs(np.subtract(onsets, event.onset)).min() < 0.2 for event in events)


def field_corpus(folder):
    """Synthetic recordings in the layout of the recipe nips4b. One of fold 1 holds a sound that no other does."""
    random = np.random.default_rng(0)
    (folder / "audio").mkdir(parents=True)
    events, tags = ["filename\tonset\toffset\tevent_label\tfold"], ["filename,labels,fold"]
    for number in range(36):
        samples, fold = random.normal(0, 0.003, 3 * 8000), number % 3 + 1
        labels = [["bird"], ["siren"], ["bird", "siren"], []][number % 4] + ["engine"] * (number == 0)
        for label in labels:
            onset = round(random.uniform(0.2, 2), 2)
            samples[round(onset * 8000) :][:4000] += 0.5 * synthesize(label, 0.25, random)
            events.append(f"{number}.wav\t{onset}\t{onset + 0.5}\t{label}\t{fold}")
        events += [] if labels else [f"{number}.wav\t\t\t\t{fold}"]
        tags.append(f'{number}.wav,"{",".join(labels)}",{fold}')
        soundfile.write(folder / f"audio/{number}.wav", samples, 8000)
    (folder / "events.tsv").write_text("\n".join(events))
    (folder / "tags.csv").write_text("\n".join(tags))


def test_nips4b_scores_whole_recordings_and_misses_an_untrained_class(tmp_path):
    field_corpus(tmp_path / "birds")
    shell("aclib recipe nips4b --quick --folds 1 --systems sed,cnn-plus --corpus birds --exp exp", cwd=tmp_path)
    for summary in systems(tmp_path / "exp").values():
        assert summary["folds"]["1"]["events"] == 13
        assert summary["per_class"]["engine"]["event_f1"] == 0
        assert {"segment_f1", "psds", "false_alarms_per_hour", "map"} <= summary.keys()
    assert systems(tmp_path / "exp")["sed"]["segment_f1"] > 50
    assert systems(tmp_path / "exp")["cnn-plus"]["per_class"]["engine"]["clip_accuracy"] == 0
    assert (tmp_path / "exp/detector.mdl").samefile(tmp_path / "exp/sed/fold1/final.mdl")
    assert read_model(tmp_path / "exp/detector.mdl").steps[0].options["sample_rate"] == 8000


def test_nips4b_from_tags_with_negatives_is_scored_on_the_events(corpus, tmp_path):
    field_corpus(tmp_path / "birds")
    layout = ("meta/esc50.csv", "filename,fold,category,esc10,src_file", "{number}.wav,{fold},{label},True,{number}")
    with serving(packed_corpus(corpus, tmp_path / "packed", *layout, "zip")) as (url, _):
        options = "--quick --folds 1 --labels tags --negatives esc50 --corpus birds --exp exp"
        result = shell(f'aclib recipe nips4b {options} --url "$1"', url, cwd=tmp_path)
    assert "non-commercial" in result.stderr
    assert "the corpus names: bird, engine, siren" in result.stderr
    summary = systems(tmp_path / "exp")["sed"]
    assert (summary["folds"]["1"]["events"], summary["map"] > 50) == (13, True)
    command = (tmp_path / "exp/sed/fold1/log/final.log").read_text().splitlines()[0]
    assert "--negatives" in command
    assert not read_data_dir(tmp_path / command.split()[-2]).is_timed


def test_negatives_that_nothing_would_use_are_refused(tmp_path):
    script = 'aclib recipe custom --corpus . "$@"'
    assert "no such folder" in shell(script, "--negatives", "typo", cwd=tmp_path, status=1).stderr
    assert "only the system sed" in shell(script, "--negatives=esc50", "--systems=gmm", cwd=tmp_path, status=1).stderr


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    left_out = shutil.ignore_patterns(".*", "exp", "build", "tests", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=left_out)
    script = """
        "$1" -m pip install --quiet --no-deps --no-build-isolation --no-index --target site ./source && rm -r source &&
        export PYTHONPATH=$PWD/site && site/bin/score --help && site/bin/aclib recipe demo --quick --systems hdnn,sed
    """
    output = shell(script, sys.executable, cwd=source.parent).stdout
    assert output.startswith("Usage: score")
    assert "| hdnn" in output
    classified, detected = output.split("filename\tonset\toffset\tevent_label\n")
    assert classified.splitlines()[-1].split("\t")[1] in SOUNDS
    assert {line.split("\t")[3] for line in detected.splitlines()} & {event.label for event in SCENE}
    assert "site/aclib/share/conf/quick" in (tmp_path / "exp/demo/hdnn/fold1/log/final.log").read_text()
    assert (tmp_path / "site/aclib/backend/cuda/kernels/common.cuh").exists()
