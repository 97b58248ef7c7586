"""The CNN on clips of any length."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aclib.backend.base import Array
from aclib.core.arrays import Matrix
from aclib.features.level import frames_of_sound, mel_power, relative_spectra
from aclib.nnet.network import Network
from aclib.nnet.shape import Shape

VALUES_AT_ONCE = 1 << 26  # of the widest unpooled activations in a stretch of a long clip


def audible(frames: Matrix, silence: float | None) -> NDArray[np.bool_]:
    return np.ones(len(frames), bool) if silence is None else frames.max(axis=1) > silence


def without_silence(frames: Matrix, silence: float | None) -> Matrix:
    """A clip of nothing but silence stays whole."""
    kept = audible(frames, silence)
    return frames if kept.all() or not kept.any() else frames[kept]


def sound_of(frames: Matrix, shape: Shape) -> Matrix:
    if shape.log_offset is None:
        return without_silence(frames, shape.silence)
    power = mel_power(frames, shape.log_offset)
    levels = power.mean(axis=1)
    return relative_spectra(power[frames_of_sound(levels)], levels.max())


def embed_clip(network: Network, frames: Matrix) -> Array:
    """One clip alone, so that nothing else can sway it. A long one runs in overlapping stretches, to the same end."""
    frames, channels = _prepared(network, frames), network.shape.channels
    # In rows of the last block's output: each convolution looks one row of its own input further.
    stride, reach = network.stride, len(channels)
    rows = len(frames) // stride
    stretch = max(4 * reach, VALUES_AT_ONCE // (stride * network.width * max(channels)))
    total, top = np.zeros((1, channels[-1])), np.full((1, channels[-1]), -np.inf)
    for first in range(0, rows, stretch):
        low, last = max(0, first - reach), min(first + stretch, rows)
        x = _images(network, frames[None, low * stride : (last + reach) * stride])
        for block in network.blocks.values():
            x = block.forward(x, None)
        mean, peak = network.pool.parts(x, first - low, last - low)
        total, top = total + mean * ((last - first) / rows), np.maximum(top, peak)
    x = network.buffers.get("pooled", *total.shape)
    network.backend.write(x, total + top)
    for layer in network.dense.values():
        x = layer.forward(x, None)
    return x


def embed_windows(network: Network, windows: Sequence[Matrix]) -> Array:
    """As `embed_clip` on each, for clips no longer than the training length, in one batch."""
    return network.embed(_images(network, np.stack([_prepared(network, window) for window in windows])))


def _prepared(network: Network, frames: Matrix) -> Matrix:
    frames, least = sound_of(frames, network.shape), network.shape.clip_frames
    return frames if len(frames) >= least else np.resize(frames, (least, frames.shape[1]))


def _images(network: Network, clips: Matrix) -> Array:
    mean, scale = map(network.backend.download, (network.input_mean, network.input_scale))
    images = network.buffers.get("images", *clips.shape, 1)
    network.backend.write(images, ((clips - mean) * scale)[..., None])
    return images
