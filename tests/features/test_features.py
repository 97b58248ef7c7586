import itertools

import kaldi_native_fbank as knf
import librosa
import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate1d, maximum_filter1d, uniform_filter1d

from aclib.core.errors import AclibError
from aclib.corpus.synthetic import synthesize
from aclib.features.deltas import Deltas
from aclib.features.frontend import FrontEndOptions
from aclib.features.logmel import LogMel
from aclib.features.mfcc import Mfcc
from aclib.features.normalize import NormalizeUtterance, mean_and_scale
from aclib.features.pooling import PoolStats
from aclib.features.splice import SparseSplice, SpliceDct
from aclib.steps.chain import Chain

SOUND = (synthesize("bird", 3, np.random.default_rng(0)) + 0.01).astype(np.float32)
SOUND[20000:24000] = 0
FRAMES = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)


def kaldi_mfcc(samples, wanted, use_energy):
    options = knf.MfccOptions()
    frames, mel = options.frame_opts, options.mel_opts
    frames.dither, frames.window_type, frames.samp_freq = 0, "hamming", wanted.sample_rate
    frames.frame_length_ms, frames.frame_shift_ms = wanted.frame_length_ms or 25, wanted.frame_shift_ms or 10
    mel.num_bins, mel.low_freq, mel.high_freq = wanted.mel_bands or 23, wanted.low_freq or 20, wanted.high_freq or 0
    options.use_energy, options.num_ceps = use_energy, wanted.cepstra or 13
    computer = knf.OnlineMfcc(options)
    computer.accept_waveform(wanted.sample_rate, (samples * 32768).tolist())
    computer.input_finished()
    return np.array([computer.get_frame(index) for index in range(computer.num_frames_ready)])


@pytest.mark.parametrize(
    "wanted", [FrontEndOptions(), FrontEndOptions(8000, 32, 8, 30, 100, -200, 20), FrontEndOptions(44100, mel_bands=40)]
)
def test_mfccs_agree_with_kaldi(wanted):
    expected = np.hstack([kaldi_mfcc(SOUND, wanted, False), kaldi_mfcc(SOUND, wanted, True)[:, :1]])
    np.testing.assert_allclose(Mfcc.create(wanted).apply(SOUND), expected, atol=1e-2, rtol=0)


@pytest.mark.parametrize("length", [48000, 800, 513])
def test_log_mel_agrees_with_librosa(length):
    spectrum = np.abs(librosa.stft(SOUND[:length], n_fft=512, hop_length=256)) ** 2
    expected = np.log(librosa.filters.mel(sr=16000, n_fft=512, n_mels=60) @ spectrum + 1e-10).T
    np.testing.assert_allclose(LogMel.create(FrontEndOptions()).apply(SOUND[:length]), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("kind", [Mfcc, LogMel])
@pytest.mark.parametrize("length", [1, 399, 20720, 48000])
def test_any_division_of_the_samples_gives_the_same_frames(kind, length):
    front_end, cuts = kind.create(FrontEndOptions()), np.sort(np.random.default_rng(0).integers(length, size=9))
    whole = front_end.apply(SOUND[:length])
    assert len(whole) == (max(1, 1 + (length - 400) // 160) if kind is Mfcc else 1 + length // 256)
    np.testing.assert_array_equal(np.concatenate(list(front_end.stream(np.split(SOUND[:length], cuts)))), whole)


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"high_freq": 9000}, "does not lie within"),
        ({"mel_bands": 200}, "empty"),
        ({"frame_shift_ms": 50}, "apart"),
        ({"cepstra": 30}, "mel bands"),
    ],
)
def test_impossible_settings_are_refused(wanted, cause):
    with pytest.raises(AclibError, match=cause):
        Mfcc.create(FrontEndOptions(**wanted))


@pytest.mark.parametrize("hamming", [False, True])
def test_splice_dct_agrees_with_scipy(hamming):
    padded, window = np.pad(FRAMES, ((24, 24), (0, 0)), "edge"), np.hamming(49)[:, None] if hamming else 1
    expected = [scipy.fft.dct(padded[t : t + 49] * window, axis=0, norm="ortho")[:33].T.ravel() for t in range(60)]
    np.testing.assert_allclose(SpliceDct.create(4, 49, 33, hamming).apply(FRAMES), expected, atol=1e-5)


def test_splicing_repeats_the_edges():
    frames = np.float32([[1, 10], [2, 20], [3, 30]])
    assert SpliceDct.create(2, 3, 0).apply(frames)[0].tolist() == [1, 10, 1, 10, 2, 20]
    assert SparseSplice.create(2, [-5, 1]).apply(frames).tolist() == [[1, 10, 2, 20], [1, 10, 3, 30], [1, 10, 3, 30]]


def test_deltas_are_kaldis_filters():
    first, second = np.array([-2, -1, 0, 1, 2]) / 10, np.array([4, 4, 1, -4, -10, -4, 1, 4, 4]) / 100
    expected = np.hstack([FRAMES, *(correlate1d(FRAMES, taps, axis=0, mode="nearest") for taps in (first, second))])
    np.testing.assert_allclose(Deltas.create(4).apply(FRAMES), expected, atol=1e-6)


@pytest.mark.parametrize("window", [1, 7, 65, 217])
def test_pooled_statistics_agree_with_scipy(window):
    x = np.pad(FRAMES.astype(float), ((200, 200), (0, 0)), "edge")
    mean, *changes = (
        uniform_filter1d(values, window, axis=0)
        for values in (
            x,
            *(abs(np.roll(x, -a, 0) - np.roll(x, b, 0)) for a, b in ((1, 0), (2, 2), (8, 8))),
            abs(np.diff(x)),
        )
    )
    expected = np.hstack([mean, maximum_filter1d(x, window, axis=0) - mean, x - mean, *changes])[200:-200]
    np.testing.assert_allclose(PoolStats.create(4, window, texture=True).apply(FRAMES), expected, atol=1e-5)
    np.testing.assert_allclose(PoolStats.create(4, window).apply(FRAMES), expected[:, :12], atol=1e-5)


def test_normalization_in_parts_and_on_constants():
    frames = np.hstack([FRAMES * 3 + 1000, np.full((60, 1), -15.9, np.float32)])
    mean, scale = mean_and_scale(np.split(frames, [1, 25]))
    np.testing.assert_allclose(mean, frames.mean(axis=0, dtype=float), rtol=1e-6)
    np.testing.assert_allclose(scale, [*(1 / frames[:, :4].std(axis=0, dtype=float)), 1], rtol=1e-4)
    np.testing.assert_allclose(NormalizeUtterance.create(5).apply(frames).std(axis=0), [1, 1, 1, 1, 0], atol=1e-4)


@given(st.integers(1, 60), st.lists(st.integers(0, 60), max_size=5), st.integers(1, 4000))
def test_frame_steps_in_blocks_give_exactly_the_whole_result(monkeypatch, length, cuts, block_values):
    monkeypatch.setattr("aclib.steps.step.BLOCK_VALUES", block_values)
    steps = [
        Deltas.create(4),
        SpliceDct.create(12, 7, 3),
        SparseSplice.create(36, [-4, 9]),
        PoolStats.create(72, 11, True),
    ]
    *_, whole = itertools.accumulate(steps, lambda frames, step: step.apply(frames), initial=FRAMES[:length])
    blocks = Chain(steps).stream(np.split(FRAMES[:length], sorted(cuts)))
    np.testing.assert_array_equal(np.concatenate(list(blocks)), whole)
