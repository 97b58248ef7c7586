import os
import struct

import av
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aclib.io.audio.start_time import start_time_of
from tests.support.media import riff_chunk, tone, write_wav
from tests.support.stages import ODD


def found(path):
    time = start_time_of(path)
    return time and time.isoformat()


def with_chunks(path, *chunks):
    path.write_bytes(write_wav(path, 0.01).read_bytes() + b"".join(chunks))
    return path


def guano(timestamp):
    return riff_chunk(b"guan", f"GUANO|Version: 1.0\nWA|Timestamp: no\nTimestamp:  {timestamp}\r\nMake: é".encode())


def wamd(timestamp):
    fields = {0: b"\1\0", 1: b"SM4", 5: timestamp.encode()}
    return riff_chunk(b"wamd", b"".join(struct.pack("<HI", n, len(value)) + value for n, value in fields.items()))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20240501_210000.WAV", "2024-05-01T21:00:00"),
        ("24F3190361DA539A_20240501_210000T.WAV", "2024-05-01T21:00:00"),
        ("20240501_210003_250.WAV", "2024-05-01T21:00:03.250000"),
        ("S4A01234_20231231_235959.flac", "2023-12-31T23:59:59"),
        ("MARSH_0+1_20181004$110000.wav", "2018-10-04T11:00:00"),
        ("20240501T210000+1000_REC.flac", "2024-05-01T21:00:00+10:00"),
        ("pond_20240501T210000Z.wav", "2024-05-01T21:00:00+00:00"),
        ("20240501_210000-0001.wav", "2024-05-01T21:00:00"),
        ("20241301_210000.wav", None),
        ("120240501_210000.wav", None),
        ("20240501_2100001.wav", None),
        ("20240501_210000/clip.wav", None),
    ],
)
def test_file_names(tmp_path, name, expected):
    assert found(write_wav(tmp_path / name, 0.01)) == expected


@pytest.mark.parametrize("chunk", [guano, wamd])
@pytest.mark.parametrize(
    ("timestamp", "expected"),
    [
        ("2022-04-02T22:59:14", "2022-04-02T22:59:14"),
        ("2022-04-02T22:59:14.125Z", "2022-04-02T22:59:14.125000+00:00"),
        ("2022-04-02 22:59:14-03:30", "2022-04-02T22:59:14-03:30"),
        ("2022-04-02 22:59:14-4:00", "2022-04-02T22:59:14-04:00"),
        ("2022-04-02 22:59:14+0545", "2022-04-02T22:59:14+05:45"),
        ("0000-00-00 00:00:00", "2024-05-01T21:00:00"),
    ],
)
def test_metadata_is_believed_before_the_name(tmp_path, chunk, timestamp, expected):
    assert found(with_chunks(tmp_path / "20240501_210000.wav", chunk(timestamp))) == expected


def test_a_zone_is_taken_from_a_source_that_agrees_on_the_clock(tmp_path):
    local = guano("2022-04-02T22:59:14.5")
    agreeing = with_chunks(tmp_path / "a.wav", local, wamd("2022-04-02 22:59:14+02:00"))
    differing = with_chunks(tmp_path / "b.wav", local, wamd("2022-04-02 20:59:14+00:00"))
    assert (found(agreeing), found(differing)) == ("2022-04-02T22:59:14.500000+02:00", "2022-04-02T22:59:14.500000")


@pytest.mark.parametrize(
    ("zone", "offset"), [("(UTC) ", "+00:00"), ("", "+00:00"), ("(UTC+10) ", "+10:00"), ("(UTC-0:30) ", "-00:30")]
)
@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_an_audiomoths_comment_gives_the_zone(tmp_path, suffix, zone, offset):
    with soundfile.SoundFile(path := tmp_path / f"renamed.{suffix}", "w", 8000, 1) as file:
        file.comment = f"Recorded at 21:00:05 01/05/2024 {zone}by AudioMoth 0000000000000001 at medium gain"
        file.write(tone(0.01))
    assert found(path) == f"2024-05-01T21:00:05{offset}"


def test_a_triggered_recording():
    assert found(ODD / "recorders/20240501_210000T.WAV") == "2024-05-01T21:00:00+00:00"


@pytest.mark.parametrize(("date", "time"), [("2021-03-04", "05:06:07"), ("2021:03:04", "05-06-07")])
@pytest.mark.parametrize("rf64", ["never", "always"])
def test_broadcast_wav_as_ffmpeg_writes_it(tmp_path, date, time, rf64):
    with av.open(tmp_path / "a.wav", "w", options={"write_bext": "1", "rf64": rf64}) as file:
        file.metadata.update(origination_date=date, origination_time=time)
        file.add_stream("pcm_s16le", rate=8000)
        file.start_encoding()
    assert found(tmp_path / "a.wav") == "2021-03-04T05:06:07"


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "20240501_210000.wav")
    assert found(tmp_path / "20240501_210000.wav") == "2024-05-01T21:00:00"
    assert found("-") is None


@given(st.sampled_from([b"guan", b"wamd", b"bext", b"ds64"]), st.binary(max_size=40), st.integers(0, 30))
def test_damaged_metadata_leaves_the_name(tmp_path, name, content, cut):
    chunk = riff_chunk(name, content)
    assert found(with_chunks(tmp_path / "20240501_210000.wav", chunk[: len(chunk) - cut])) == "2024-05-01T21:00:00"
