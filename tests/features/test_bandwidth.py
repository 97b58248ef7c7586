"""The sounds are synthetic."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import soxr
from scipy import signal

from aclib.features.bandwidth import BandwidthMeter, check_bandwidth
from aclib.features.frontend import FrontEndOptions
from aclib.features.logmel import LogMel
from tests.support.media import noise, tone


def measured(samples, rate, block=None):
    meter = BandwidthMeter(rate)
    for first in range(0, len(samples), block or rate):
        meter.feed(samples[first : first + (block or rate)].astype(np.float32))
    return meter.bandwidth()


def as_16_bits(samples):
    return np.round(samples * 32768) / 32768


@pytest.mark.parametrize(("own_rate", "rate"), [(8000, 16000), (11025, 16000), (16000, 44100), (48000, 250000)])
@pytest.mark.parametrize("gain_db", [80, 0, -40, -140])
def test_an_earlier_sample_rate_shows_at_any_level(own_rate, rate, gain_db):
    samples = soxr.resample(noise(2, own_rate), own_rate, rate) * 10 ** (gain_db / 20)
    assert measured(samples, rate) == pytest.approx(0.95 * own_rate / 2, rel=0.08)


@pytest.mark.parametrize(("seconds", "block"), [(0.15, None), (2, 1000), (2, 100_000)])
def test_it_shows_in_brief_quiet_16_bit_clips_and_in_blocks_of_any_size(seconds, block):
    samples = as_16_bits(soxr.resample(noise(seconds, 8000), 8000, 16000) / 100)
    assert measured(samples, 16000, block) == pytest.approx(3800, rel=0.08)


def test_leading_silence_is_passed_over_and_silence_alone_has_no_bandwidth():
    silence = np.zeros(20 * 16000)
    assert measured(silence, 16000) is None
    assert measured(np.concatenate([silence, soxr.resample(noise(1, 8000), 8000, 16000)]), 16000) < 4100


def filtered(order, hertz, kind="lowpass"):
    return signal.sosfilt(signal.butter(order, hertz, kind, fs=16000, output="sos"), noise(3))


NATURAL = {
    "noise from a higher rate": soxr.resample(noise(3, 44100), 44100, 16000),
    "a low tone": tone(3, hertz=100),
    "a high tone": tone(3, hertz=3000),
    "a rumble": filtered(8, 200),
    "a dull sound": filtered(4, 3000),
    "a call whose overtones end over a sloping background": filtered(24, 4000) + filtered(2, 2000)[::-1] / 5,
    "a hum of many harmonics": sum(tone(3, hertz=110 * n) / n**3 for n in range(1, 70)),
    "an insect's narrow band": filtered(24, (3000, 4000), "bandpass") + noise(3)[::-1] / 300,
}


@pytest.mark.parametrize("name", NATURAL)
@pytest.mark.parametrize("stored", [np.asarray, as_16_bits])
def test_a_naturally_low_or_narrow_sound_has_no_cut_off(name, stored):
    assert measured(stored(NATURAL[name]), 16000) == 8000


@pytest.mark.parametrize(
    ("history", "own_rate", "warnings"),
    [({"bandwidth": 8000}, 8000, 1), ({"bandwidth": 8000}, 16000, 0), ({"bandwidth": 3800}, 8000, 0), ({}, 8000, 0)],
)
def test_a_recording_is_warned_of_once_and_early(caplog, monkeypatch, history, own_rate, warnings):
    monkeypatch.setattr(logging.getLogger("aclib"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("aclib"), "propagate", False)
    front_end = LogMel(replace(LogMel.create(FrontEndOptions()).record, history=history))
    blocks = np.split(soxr.resample(noise(20, own_rate), own_rate, 16000), 20)
    passed = []
    for block in check_bandwidth(blocks, front_end, "phone.wav"):
        passed.append(block)
        assert len(passed) < 10 or len(caplog.messages) == warnings
    np.testing.assert_array_equal(passed, blocks)
    assert all(message.startswith("phone.wav: nothing lies above 3.8 kHz") for message in caplog.messages)
