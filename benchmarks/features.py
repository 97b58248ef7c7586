"""The feature steps' arithmetic on one core. The floor is the FFTs alone, or a copy of the output."""

from functools import partial

import kaldi_native_fbank as knf
import librosa
import numpy as np
import scipy.fft
import scipy.ndimage
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits
from timing import FLOOR, OURS, Work, race, repeated, show

from aclib.features.deltas import Deltas
from aclib.features.frontend import FrontEnd, FrontEndOptions
from aclib.features.logmel import LogMel
from aclib.features.mfcc import Mfcc
from aclib.features.normalize import NormalizeUtterance
from aclib.features.pooling import PoolStats
from aclib.features.splice import SparseSplice, SpliceDct
from aclib.io.records import Utterance
from aclib.steps.chain import Chain

ODD = FrontEndOptions(22050, 40, 12, 37)


def kaldi_frames(step: FrontEnd, values: list[float]) -> None:
    is_mfcc = isinstance(step, Mfcc)
    options = knf.MfccOptions() if is_mfcc else knf.FbankOptions()
    frames, options.mel_opts.num_bins = options.frame_opts, step.record.options["mel_bands"]
    frames.dither, frames.samp_freq = 0, step.sample_rate
    frames.frame_length_ms, frames.frame_shift_ms = 1000 * step.length / step.sample_rate, 1000 * step.frame_shift
    computer = (knf.OnlineMfcc if is_mfcc else knf.OnlineFbank)(options)
    computer.accept_waveform(step.sample_rate, values)
    np.array([computer.get_frame(index) for index in range(computer.num_frames_ready)])


def front_end(step: FrontEnd, seconds: int) -> None:
    samples = np.random.default_rng(0).standard_normal(seconds * step.sample_rate, np.float32) / 10
    settings = {"y": samples, "sr": step.sample_rate, "n_fft": step.fft_size, "win_length": step.length}
    settings |= {"hop_length": step.shift, "n_mels": step.record.options["mel_bands"]}
    frames, times = np.ones((len(samples) // step.shift, step.fft_size), np.float32), max(1, 120 // seconds)
    contenders = {
        OURS: partial(step.apply, samples),
        "librosa": partial(librosa.feature.mfcc, n_mfcc=13, **settings)
        if isinstance(step, Mfcc)
        else lambda: np.log(librosa.feature.melspectrogram(**settings) + 1e-10),
        "kaldi-native-fbank": partial(kaldi_frames, step, samples.tolist()),
        FLOOR: lambda: [scipy.fft.rfft(frames[first : first + 256]).shape for first in range(0, len(frames), 256)],
    }
    seconds_each = race({name: repeated(work, times) for name, work in contenders.items()}, 7, times)
    show(f"{step.record.kind}: {seconds} s at {step.sample_rate} Hz", seconds_each)


def frame_steps(count: int) -> None:
    x = np.random.default_rng(0).standard_normal((count, 14), np.float32)

    def dct() -> np.ndarray:
        windows = sliding_window_view(np.pad(x, ((24, 24), (0, 0)), "edge"), 49, axis=0)
        return scipy.fft.dct(windows, norm="ortho")[..., :33].reshape(count, -1)

    def pooled() -> np.ndarray:
        filters = (scipy.ndimage.uniform_filter1d, scipy.ndimage.maximum_filter1d)
        mean, peak = (each(x, 65, axis=0, mode="nearest") for each in filters)
        return np.hstack([mean, peak - mean, x - mean])

    def deltas() -> np.ndarray:
        return np.hstack([x, *(librosa.feature.delta(x, order=n, axis=0, mode="nearest") for n in (1, 2))])

    peers: list[tuple[object, str, Work]] = [
        (Deltas.create(14), "librosa", deltas),
        (NormalizeUtterance.create(14), "NumPy", lambda: (x - x.mean(axis=0)) / x.std(axis=0)),
        (SpliceDct.create(14, 49, 33), "SciPy", dct),
        (
            SparseSplice.create(14, (-10, -5, 0, 5, 10)),
            "librosa",
            partial(librosa.feature.stack_memory, x.T, n_steps=5, delay=5),
        ),
        (PoolStats.create(14, 65), "SciPy", pooled),
    ]
    for step, name, peer in peers:
        ours, times = partial(Chain([step]).frames_of, Utterance("", x, "")), max(1, 30_000 // count)
        contenders = {OURS: ours, name: peer, FLOOR: ours().copy}
        show(
            f"{step.record.kind}: {count:,} frames",
            race({n: repeated(w, times) for n, w in contenders.items()}, 5, times),
        )


def measure() -> None:
    with threadpool_limits(1):
        for kind in (Mfcc, LogMel):
            for options, seconds in ((FrontEndOptions(), 5), (FrontEndOptions(), 300), (ODD, 47)):
                front_end(kind.create(options), seconds)
        for count in (500, 30_000):
            frame_steps(count)
