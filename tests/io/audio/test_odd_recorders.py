"""Files that recorders write oddly, though nothing is missing from them. The sounds are synthetic."""

import os
import struct

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aclib.core.errors import AclibError
from aclib.io.audio import audiomoth, duration_of, follow_audio
from aclib.io.audio.blocks import Block
from aclib.io.audio.containers import inspect_container
from tests.support.media import decode, level, riff_chunk, tone, write_wav
from tests.support.stages import ODD, load, run

RECORDERS = ODD / "recorders"
TRIGGERED = RECORDERS / "20240501_210000T.WAV"
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (3 * 4096 + 100, 2))


def decode_live(path, rate=16000):
    with open(path, "rb") as file:
        return np.concatenate(list(follow_audio(file.fileno(), rate)))


@pytest.mark.parametrize(
    ("name", "seconds", "warning"),
    [
        (TRIGGERED.name, 7, None),
        ("header_short.flac", 2, "the header says 1.000 s, 2.000 s are present"),
        ("header_doubled.flac", 1, "the header says 2.000 s, 1.000 s are present"),
        ("size_off_by_header.wav", 1, None),
        ("memo.amr", 3, None),
    ],
)
def test_features_durations_and_live_input_have_the_true_length(tmp_path, name, seconds, warning):
    messages = run("extract-feats", RECORDERS / name, tmp_path / "out.h5").stderr
    assert f"{name}: {warning}" in messages if warning else messages == ""
    (frames,) = load(tmp_path / "out.h5").values()
    assert len(frames) == 100 * seconds - 2
    assert duration_of(RECORDERS / name) == pytest.approx(seconds)
    np.testing.assert_array_equal(decode_live(RECORDERS / name), decode(RECORDERS / name))


@pytest.mark.parametrize(
    "name", [TRIGGERED.name, "header_short.flac", "header_doubled.flac", "size_off_by_header.wav", "memo.amr"]
)
@pytest.mark.parametrize("read", [decode, decode_live])
def test_the_same_files_are_refused_when_they_are_cut(tmp_path, name, read):
    (tmp_path / name).write_bytes((RECORDERS / name).read_bytes()[:-10])
    with pytest.raises(AclibError, match="truncated"):
        read(tmp_path / name)


def test_a_triggered_recording_is_silent_between_its_triggers():
    samples = decode(TRIGGERED, 8000)
    stored = soundfile.read(TRIGGERED, dtype="float32")[0]
    start = (32768 - 488) // 2
    np.testing.assert_array_equal(samples, np.concatenate([stored[:start], np.zeros(32768), stored[start + 256 :]]))


@pytest.mark.parametrize(("suffix", "artist", "seconds"), [("flac", "AudioMoth 1", 7), ("wav", "another", 2.936)])
def test_markers_count_only_in_files_that_name_the_recorder(tmp_path, suffix, artist, seconds):
    with soundfile.SoundFile(path := tmp_path / f"copy.{suffix}", "w", 8000, 1, "PCM_16") as copy:
        copy.artist = artist
        copy.write(soundfile.read(TRIGGERED, dtype="int16")[0])
    assert duration_of(path) == pytest.approx(seconds)


def marker(count):
    return np.array([1 if count >> bit & 1 else -1 for bit in range(32)] + [0] * 224) / 32768


@given(st.lists(st.integers(0, 1400), max_size=8))
def test_markers_are_found_however_the_samples_arrive(edges):
    sound = tone(0.01)[1:]
    stored = np.concatenate([marker(3), sound, marker(64), marker(1), sound, marker(0)]).astype(np.float32)
    expected = np.concatenate([np.zeros(3 * 256), sound, np.zeros(65 * 256), sound, marker(0)])
    blocks = [Block(part[:, None], 8000) for part in np.split(stored, sorted(edges))]
    found = np.concatenate([block.samples[:, 0] for block in audiomoth.with_pauses_restored(blocks)])
    np.testing.assert_array_equal(found, expected)


def test_a_marker_for_longer_than_any_recording_is_refused_at_once():
    with pytest.raises(AclibError, match="outside the limit"):
        next(audiomoth.with_pauses_restored([Block(marker(2**31)[:, None], 8000)]))


def state_flac_length(path, samples, keep_md5=True):
    data = bytearray(path.read_bytes())
    data[22:26] = samples.to_bytes(4)
    if not keep_md5:
        data[26:42] = bytes(16)
    path.write_bytes(data)


@pytest.mark.parametrize("subtype", ["PCM_S8", "PCM_16", "PCM_24"])
@pytest.mark.parametrize("stated", [1, 4096, len(NOISE) - 1, len(NOISE) + 1, 2 * len(NOISE)])
@pytest.mark.parametrize("keep_md5", [True, False])
def test_a_whole_flac_file_gives_all_its_samples_whatever_length_it_states(tmp_path, subtype, stated, keep_md5):
    soundfile.write(path := tmp_path / "a.flac", NOISE, 16000, subtype)
    expected = decode(path)
    state_flac_length(path, stated, keep_md5)
    np.testing.assert_array_equal(decode(path), expected)


@pytest.mark.parametrize("keep_md5", [True, False])
def test_a_flac_file_cut_between_frames_is_refused(tmp_path, keep_md5):
    soundfile.write(tmp_path / "start.flac", NOISE[: 3 * 4096], 16000)
    soundfile.write(path := tmp_path / "a.flac", NOISE, 16000)
    state_flac_length(path, len(NOISE), keep_md5)
    os.truncate(path, (tmp_path / "start.flac").stat().st_size)
    with pytest.raises(AclibError, match=r"truncated: the header says 0\.774 s, 0\.768 s are present"):
        decode(path)


@given(
    st.sampled_from([1, 192, 256, 1152, 4096, 4097, 5000, 600_000]),
    st.sampled_from([8000, 11025, 12000, 44100, 250_000, 384_000]),
    st.sampled_from([b"", b"TAG" + bytes(125), bytes(70_000)]),
)
def test_a_right_flac_length_is_confirmed_without_decoding(tmp_path, samples, rate, trailer):
    soundfile.write(path := tmp_path / "a.flac", np.resize(NOISE, samples) * (samples < 10_000), rate)
    with path.open("a+b") as file:
        file.write(trailer)
        assert inspect_container(file).suits_sndfile


@pytest.mark.parametrize("read", [decode, decode_live])
@pytest.mark.parametrize("before", [b"", riff_chunk(b"JUNK", bytes(460))])
@pytest.mark.parametrize("after", [b"", riff_chunk(b"note", b"long " * 2000), riff_chunk(b"note", b"brief.")])
@pytest.mark.parametrize("uncounted", [0, 8])
def test_a_wav_size_that_counts_the_header_too(tmp_path, read, before, after, uncounted):
    plain = write_wav(tmp_path / "plain.wav").read_bytes()
    size = len(plain) + len(before) - uncounted
    (tmp_path / "a.wav").write_bytes(plain[:36] + before + b"data" + struct.pack("<I", size) + plain[44:] + after)
    np.testing.assert_array_equal(read(tmp_path / "a.wav"), decode(tmp_path / "plain.wav"))


@pytest.mark.parametrize("suffix", ["amr", "3gp"])
def test_the_pause_in_a_voice_memo_keeps_its_length(tmp_path, suffix):
    with av.open(RECORDERS / "memo.amr") as memo, av.open(tmp_path / f"a.{suffix}", "w") as copy:
        track = copy.add_stream_from_template(memo.streams.audio[0], opaque=True)
        for packet in memo.demux():
            if packet.size:
                packet.stream = track
                copy.mux(packet)
    samples = decode(tmp_path / f"a.{suffix}")
    assert len(samples) == 48000
    assert np.abs(samples[13000:38000]).max() < 1e-6
    assert min(level(samples[1600:9000]), level(samples[39000:47000])) > -30


def test_wideband_amr_pauses_too(tmp_path):
    speech, comfort_noise, lost, no_data = b"\x04" + bytes(17), b"\x4c" + bytes(5), b"\x74", b"\x7c"
    frames = [speech] * 5 + [comfort_noise] + [no_data] * 7 + [lost, speech]
    (tmp_path / "a.awb").write_bytes(b"#!AMR-WB\n" + b"".join(frames))
    assert duration_of(tmp_path / "a.awb") == pytest.approx(0.02 * len(frames))
