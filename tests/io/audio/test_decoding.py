import csv
import re
import socket
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aclib.core.errors import AclibError
from tests.support.media import decode, encode, level, tone, write_wav
from tests.support.stages import ODD, load, refused, run, shell

with (ODD / "EXPECTED.tsv").open() as table:
    EXPECTED = {row[0]: row[2] for row in csv.reader(table, delimiter="\t")}
LEVELS = {"audio/centre51.flac": -23 - 20 * np.log10(6), "audio/silence.wav": None, "audio/vbr_pipe.mp3": None}
CAUSES = {
    "broken/cut.wav": r"truncated.*1\.000 s, 0\.(500|499) s",
    "broken/cut.flac": r"truncated.*1\.000 s",
    "broken/cut_no_moov.mp4": "truncated.*moov",
    "broken/video_only.mp4": "no audio stream",
    "broken/nan.wav": r"non-finite sample at 0\.500 s",
}


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("audio/")])
def test_odd_audio_has_the_expected_length_and_level(name, tmp_path):
    samples = decode(ODD / name)
    plain, padded = re.match(r"([\d.]+)(?:.*\(([\d.]+) with end padding)?", EXPECTED[name]).groups()
    assert float(plain) - 0.001 <= len(samples) / 16000 <= float(padded or plain) + 0.003
    if expected := LEVELS.get(name, -23):
        assert level(samples[8000:24000] if "late" in name else samples[:16000]) == pytest.approx(expected, abs=0.5)
    run("extract-feats", ODD / name, tmp_path / "mfcc.h5")
    (frames,) = load(tmp_path / "mfcc.h5").values()
    assert len(frames) == 1 + (len(samples) - 400) // 160
    assert np.isfinite(frames).all()


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("broken/")])
def test_broken_audio_is_an_error_that_names_file_and_cause(name, tmp_path):
    assert re.search(f"{name}: .*{CAUSES[name]}", refused("extract-feats", ODD / name, tmp_path / "out.h5"))
    assert not list(tmp_path.iterdir())
    assert name in refused("extract-feats", ODD / name, "tsv:-")


@pytest.mark.parametrize(("name", "start"), [("late_audio.mp4", 8000), ("aac.m4a", 0), ("ext24_8k.wav", 0)])
def test_the_chirp_lies_where_it_belongs_on_the_timeline(name, start):
    match = np.correlate(np.pad(decode(ODD / "audio" / name), 1000), decode(ODD / "audio/clip.wav"), "valid")
    assert abs(match.argmax() - 1000 - start) <= 16


def test_cancelling_channels_are_reported(tmp_path):
    assert "cancel" in run("extract-feats", ODD / "audio/antiphase.wav", tmp_path / "out.h5").stderr


@pytest.mark.parametrize(
    ("suffix", "subtype"),
    [
        *(("wav", subtype) for subtype in ("PCM_U8", "PCM_24", "PCM_32", "DOUBLE", "ULAW", "ALAW", "IMA_ADPCM")),
        *((suffix, "PCM_16") for suffix in ("flac", "aiff", "au", "caf", "w64", "rf64", "nist")),
        ("ogg", "VORBIS"),
        ("ogg", "OPUS"),
        ("mp3", "MPEG_LAYER_III"),
    ],
)
def test_every_format_gives_one_level_and_length_and_is_refused_when_cut(tmp_path, suffix, subtype):
    path = tmp_path / f"sound.{suffix}"
    soundfile.write(path, np.tile(tone(3, 48000)[:, None], 2), 48000, subtype)
    samples = decode(path)
    assert len(samples) / 16000 == pytest.approx(3, abs=0.03)
    assert level(samples) == pytest.approx(-23, abs=0.3)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10 // 4 * 4])
    with pytest.raises(AclibError, match="truncated"):
        decode(path)


@pytest.mark.parametrize(
    ("suffix", "codec", "layout", "options"),
    [
        ("mp4", "aac", "stereo", {"movflags": "faststart"}),
        ("mkv", "flac", "7.1", {}),
        ("webm", "libopus", "stereo", {}),
        ("mov", "pcm_s24be", "mono", {"movflags": "faststart"}),
        ("avi", "pcm_u8", "stereo", {}),
        ("wv", "wavpack", "mono", {}),
        ("aac", "aac", "mono", {}),
    ],
)
def test_containers_give_the_same_level_and_are_refused_when_cut(tmp_path, suffix, codec, layout, options):
    path = encode(tmp_path / f"a.{suffix}", codec, {0: tone(3, 48000)}, 48000, layout, **options)
    samples = decode(path)
    assert len(samples) / 16000 == pytest.approx(3, abs=0.05)
    assert level(samples) == pytest.approx(-23, abs=0.3)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(AclibError, match="truncated"):
        decode(path)


@pytest.mark.parametrize("suffix", ["mkv", "mov"])
def test_a_late_start_a_gap_and_an_early_end_become_silence(tmp_path, suffix):
    codec = "pcm_s16le" if suffix == "mkv" else "aac"
    part = tone(1.024)
    samples = decode(encode(tmp_path / f"a.{suffix}", codec, {0.5: part, 2.5: part}, video_seconds=5))
    loud = np.abs(samples[:80000]).reshape(-1, 1600).mean(axis=1) > 0.04
    assert len(samples) / 16000 == pytest.approx(5, abs=0.05)
    assert loud[6:14].all()
    assert loud[26:34].all()
    assert not loud[np.r_[:4, 16:24, 36:50]].any()


@pytest.mark.parametrize("suffix", ["mp3", "ogg", "flac"])
def test_files_joined_with_cat_play_one_after_another(tmp_path, suffix):
    codec, rates = {"mp3": "libmp3lame", "ogg": "libopus", "flac": "flac"}[suffix], (48000, 24000, 48000)
    parts = [encode(tmp_path / f"{n}.{suffix}", codec, {0: tone(1, r, 500 * n)}, r) for n, r in enumerate(rates, 1)]
    tag = b"TAG" + b"\xe9" * 125 if suffix == "mp3" else b""
    (joined := tmp_path / f"joined.{suffix}").write_bytes(b"".join(part.read_bytes() + tag for part in parts))
    samples = decode(joined)
    assert len(samples) / 16000 == pytest.approx(3, abs=0.05)
    pitches = [2 * np.abs(np.fft.rfft(samples[start : start + 8000])).argmax() for start in (4000, 20000, 36000)]
    assert pitches == [500, 1000, 1500]


@pytest.mark.parametrize("suffix", ["mp3", "ogg", "flac"])
def test_damage_in_the_middle_is_an_error(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"a.{suffix}", np.random.default_rng(0).normal(0, 0.1, 160000), 16000)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 1500] = bytes(1500)
    path.write_bytes(data)
    with pytest.raises(AclibError, match="damaged"):
        decode(path)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000, 4000])
def test_wav_lengths_that_were_never_filled_in(tmp_path, size):
    whole = write_wav(tmp_path / "whole.wav").read_bytes()
    (path := tmp_path / "open.wav").write_bytes(b"RIFF\0\0\0\0" + whole[8:40] + struct.pack("<I", size) + whole[44:])
    np.testing.assert_array_equal(decode(path), decode(tmp_path / "whole.wav"))


def test_a_tag_after_the_samples_is_not_sound(tmp_path):
    path = write_wav(tmp_path / "a.wav")
    path.write_bytes(path.read_bytes() + b"LIST\x10\0\0\0INFOINAM\4\0\0\0\xff\xfe\xe9\0")
    assert len(decode(path)) == 16000


def test_an_id3_tag_before_a_wav_file_is_passed_over(tmp_path):
    data = b"ID3\3\0\0\0\0\0\5hello" + write_wav(tmp_path / "plain.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(data)
    np.testing.assert_array_equal(decode(tmp_path / "a.wav"), decode(tmp_path / "plain.wav"))
    (tmp_path / "a.wav").write_bytes(data[:20000])
    with pytest.raises(AclibError, match="truncated"):
        decode(tmp_path / "a.wav")


def test_standard_input_gives_the_same_as_the_file(tmp_path):
    shell('cat "$1" | extract-feats - "$2"', ODD / "audio/pipe_ffmpeg.wav", tmp_path / "piped.h5")
    run("extract-feats", ODD / "audio/clip.wav", tmp_path / "file.h5")
    np.testing.assert_array_equal(load(tmp_path / "piped.h5")["stdin"], load(tmp_path / "file.h5")["clip"])


@pytest.mark.parametrize(
    ("samples", "cause"), [([], "no audio samples"), ([0, np.inf], "non-finite"), ([1e30], "loud")]
)
def test_soundless_and_impossible_samples(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", np.array(samples, np.float32), 16000, "FLOAT")
    with pytest.raises(AclibError, match=cause):
        decode(tmp_path / "a.wav")


def test_a_playlist_opens_neither_a_file_nor_the_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "other.wav")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlists = [
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{it}\n#EXT-X-ENDLIST\n" for it in (url, "other.wav")
        ]
        for text in [*playlists, "ffconcat version 1.0\nfile other.wav\n"]:
            (tmp_path / "list.m3u8").write_text(text)
            with pytest.raises(AclibError, match="not an audio or video file"):
                decode(tmp_path / "list.m3u8")
        assert "No such file" in refused("extract-feats", url, "out.h5")
        with pytest.raises(BlockingIOError):
            server.accept()


@given(
    st.sampled_from(["clip.wav", "vbr_pipe.mp3", "aac.m4a", "centre51.flac"]),
    st.integers(0, 400),
    st.binary(max_size=6),
)
def test_a_garbled_header_gives_samples_or_a_clean_error(tmp_path, name, position, junk):
    data = (ODD / "audio" / name).read_bytes()
    (tmp_path / name).write_bytes(data[:position] + junk + data[position + len(junk) :])
    try:
        samples = decode(tmp_path / name)
    except AclibError:
        return
    assert np.isfinite(samples).all()


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp3", "libmp3lame"), ("m4a", "aac"), ("mka", "flac"), ("avi", "pcm_u8")]
)
def test_tags_that_are_not_utf8_do_not_matter(tmp_path, suffix, codec):
    path = encode(tmp_path / f"a.{suffix}", codec, {0: tone()}, tags={"title": "caf?????", "key?????": "value"})
    expected, data = decode(path), path.read_bytes()
    assert b"caf?????" in data
    path.write_bytes(data.replace(b"?????", b"\xe9\xff\xfe\x80\xc3"))
    np.testing.assert_array_equal(decode(path), expected)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_aac_with_eight_channels(tmp_path, suffix):
    """The tone is low enough for the subwoofer's channel."""
    samples = decode(encode(tmp_path / f"a.{suffix}", "aac", {0: tone(2, 48000, 60)}, 48000, "7.1"))
    assert len(samples) / 16000 == pytest.approx(2, abs=0.05)
    assert np.abs(np.fft.rfft(samples[8000:24000])).argmax() == 60
    assert level(samples) == pytest.approx(-23, abs=1)


def test_soundfile_reads_forward_without_seeking(tmp_path, monkeypatch):
    """It does so because it asks `seekable`, which its documentation does not promise."""
    soundfile.write(tmp_path / "a.ogg", tone(3), 16000)
    monkeypatch.delattr(soundfile.SoundFile, "seek")
    assert len(decode(tmp_path / "a.ogg")) == 48000
