import pickle
import shutil

import numpy as np
import pytest
import soundfile

from aclib.corpus.datadir import read_data_dir
from aclib.corpus.extracted import Recording, extract_recording
from aclib.features.frontend import FrontEndOptions
from aclib.features.mfcc import Mfcc
from aclib.io import audio
from aclib.io.tables import read_table
from tests.support.media import noise, write_wav
from tests.support.stages import ODD, assert_same, load, refused, run


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audio").symlink_to(ODD / "audio")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text("clip audio/clip.wav\n")


@pytest.mark.skipif(not shutil.which("sox"), reason="needs sox")
def test_the_odd_wav_scp(tmp_path):
    assert "--allow-commands" in refused("extract-feats", ODD / "kaldi/wav.scp", "a.h5")
    assert "exited 1" in refused("extract-feats", "--allow-commands", ODD / "kaldi/wav.scp", "a.h5")
    assert not (tmp_path / "a.h5").exists()
    run("extract-feats", "--allow-commands", "--skip-bad", ODD / "kaldi/wav.scp", "a.h5")
    run("extract-feats", "data", "plain.h5")
    assert_same(load("a.h5"), dict.fromkeys(["pipe", "clip"], load("plain.h5")["clip"]))


def test_the_odd_segments():
    shutil.copy(ODD / "kaldi/segments", "data")
    assert "segments:4: u_3: starts at 2.000 s, after the recording ends" in refused("extract-feats", "data", "a.h5")
    run("extract-feats", "--skip-bad", "data", "a.h5")
    seconds = {key: len(frames) / 100 for key, frames in load("a.h5").items()}
    assert seconds == pytest.approx({"u_1": 0.4, "u_10": 0.8, "u_2": 0.5}, abs=0.015)


def test_segments_take_context_from_a_recording_that_is_decoded_once(tmp_path, monkeypatch):
    run("extract-feats", "data", "whole.h5")
    (tmp_path / "data/segments").write_text("a clip 0.3 0.6\nb clip 0.501 0.5015\nc clip 0.995 1\n")
    decoded, inspect = [], audio.inspect_container
    monkeypatch.setattr(audio, "inspect_container", lambda file: decoded.append(file) or inspect(file))
    run("extract-feats", "data", "cut.h5")
    assert len(decoded) == 1
    for name in ("whole", "cut"):
        run("splice-dct", f"{name}.h5", f"{name}-spliced.h5")
        run("sparse-splice", f"{name}-spliced.h5", f"{name}-sparse.h5")
    whole = load("whole-sparse.h5")["clip"]
    assert_same(load("cut-sparse.h5"), {"a": whole[29:59], "b": whole[49:50], "c": whole[97:]})
    assert [utterance.start for utterance in read_table("cut.h5").utterances] == pytest.approx([0.29, 0.49, 0.97])


def test_every_bad_file_is_listed(tmp_path):
    broken = sorted((ODD / "broken").iterdir())
    lines = [f"k{n} {path}\n" for n, path in enumerate([*broken, "absent.wav", "audio/clip.wav"])]
    (tmp_path / "wav.scp").write_text("".join(lines))
    message = refused("extract-feats", "--nj", 2, "wav.scp", "a.h5")
    assert not list(tmp_path.glob("*a.h5*"))
    reported = run("extract-feats", "--skip-bad", "wav.scp", "a.h5").stderr
    assert all(str(path) in message and str(path) in reported for path in [*broken, "absent.wav"])
    assert list(load("a.h5")) == ["k6"]


def test_the_number_of_threads_changes_nothing(corpus):
    run("extract-feats", "--nj", 3, corpus / "data", "a.h5")
    assert_same(load("a.h5"), load(corpus / "mfcc.h5"))


def test_the_corpus_rate_keeps_sounds_above_8_khz(tmp_path):
    files = [write_wav(tmp_path / f"{hertz}.wav", 0.2, 44100, hertz) for hertz in (11000, 17000)]
    (tmp_path / "wav.scp").write_text("".join(f"{file.stem} {file}\n" for file in files) + "low audio/clip.wav\n")
    run("extract-feats", "--type", "logmel", "--sample-rate", "auto", "wav.scp", "a.h5")
    assert read_table("a.h5").header.steps[0].options["sample_rate"] == 44100
    peaks = {key: np.argmax(frames.mean(axis=0)) for key, frames in load("a.h5").items()}
    assert peaks["low"] < 45 < peaks["11000"] < peaks["17000"]


def test_many_short_segments_cost_little_more_than_their_recordings(tmp_path):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", noise(20, seed=ord(name)), 16000)
    (tmp_path / "data/wav.scp").write_text("a a.wav\nb b.wav\n")
    run("extract-feats", "data", "whole.h5")
    onsets = np.random.default_rng(0).permutation([*range(200, 800), *range(1500, 1900)])
    lines = [f"{name}{onset} {name} {onset / 100} {(onset + 1) / 100}\n" for name in "ab" for onset in onsets]
    (tmp_path / "data/segments").write_text("".join(lines))
    run("extract-feats", "data", "cut.h5")
    assert (tmp_path / "cut.h5").stat().st_size < 4 * (tmp_path / "whole.h5").stat().st_size
    whole = load("whole.h5")
    for utterance in read_table("cut.h5").utterances:
        first = int(utterance.key[1:]) - 1
        np.testing.assert_array_equal(utterance.padded, whole[utterance.key[0]][first - 150 : first + 151])

    # This is what waits in memory, goes into the journal, and comes back from a cluster.
    recording = Recording("a.wav", read_data_dir("data").clips[: len(onsets)], False)
    result = extract_recording(recording, Mfcc.create(FrontEndOptions()), 150)
    assert len(result.frames) == 900 + 649
    assert max(len(result.to_bytes()), len(pickle.dumps(result))) < 2 * whole["a"].nbytes
