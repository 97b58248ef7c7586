"""A network's layers on input of any length, outside training."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from aclib.backend.base import Array
from aclib.core.arrays import Matrix
from aclib.nnet.layers.global_pool import GlobalPool
from aclib.nnet.layers.layer import Pass
from aclib.nnet.network import Network
from aclib.nnet.sound import ClipOptions
from aclib.steps.streaming import joined, mirrored

ROWS_PER_PASS = 4096
VALUES_AT_ONCE = 1 << 26  # of the widest unpooled activations
ONE_EXAMPLE = Pass(examples=1)


def context_rows(network: Network) -> int:
    """Return the network's reach in whole output rows."""
    return -(-network.reach // network.stride)


def embed_frames(network: Network, window: Matrix) -> Iterator[Array]:
    """Yield the rows of a network that does not pool, for all but `context_rows` at either end of the window."""
    stride, context = network.stride, context_rows(network)
    count = len(window) // stride - 2 * context
    size = min(ROWS_PER_PASS, _rows_at_once(network))
    for first in range(0, count, size):
        rows = min(size, count - first)
        frames = window[first * stride : (first + rows + 2 * context) * stride]
        yield network.embed(network.inputs_for(frames[None]), ONE_EXAMPLE)[context : context + rows]


def embed_sequence(network: Network, frames: Matrix) -> Iterator[Array]:
    """As `embed_frames` for a whole utterance."""
    return embed_frames(network, joined(with_context(network, [frames])))


def with_context(network: Network, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
    """Add the frames beyond both ends of an utterance that a network which does not pool will read.

    They mirror its own. Silence would make a recording's start look like an onset, and a repeated frame like a tone.
    """
    context = context_rows(network) * network.stride
    return mirrored(blocks, context, context + network.stride - 1)


def embed_clip(network: Network, clip: ClipOptions, frames: Matrix) -> Array:
    """Return the one row of a clip, which runs alone so that nothing else can sway it.

    A long one goes in overlapping stretches, to the same end.
    """
    frames = clip.filled(clip.sound_of(frames))
    pool, *dense_layers = list(network.body.values())[len(network.sliding_layers) :]
    assert isinstance(pool, GlobalPool)
    stride, context = network.stride, context_rows(network)
    count = len(frames) // stride
    size = _rows_at_once(network)
    mean = np.zeros((1, pool.outputs.width))
    peak = np.full_like(mean, -np.inf)
    for first in range(0, count, size):
        low = max(0, first - context)
        last = min(first + size, count)
        x = network.inputs_for(frames[None, low * stride : (last + context) * stride])
        for layer in network.sliding_layers:
            x = layer.forward(x, ONE_EXAMPLE)
        own_mean, own_peak = pool.mean_and_peak(x, first - low, last - low)
        mean += own_mean * ((last - first) / count)
        peak = np.maximum(peak, own_peak)
    x = network.buffers.get("pooled", *mean.shape)
    network.backend.write(x, mean + peak)
    for layer in dense_layers:
        x = layer.forward(x, ONE_EXAMPLE)
    return x


def embed_short_clips(network: Network, clip: ClipOptions, clips: Sequence[Matrix]) -> Array:
    """As `embed_clip` on each, in one batch, for clips no longer than the training length."""
    sounds = np.stack([clip.filled(clip.sound_of(frames)) for frames in clips])
    return network.embed(network.inputs_for(sounds), Pass(len(clips)))


def _rows_at_once(network: Network) -> int:
    channels = max([1, *(layer.outputs.channels for layer in network.sliding_layers)])
    return max(1, 4 * context_rows(network), VALUES_AT_ONCE // (network.stride * network.width * channels))
