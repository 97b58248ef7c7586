"""Whole clips for the CNN: batches of equal length for training, and any one length for inference."""

import numpy as np
from numpy.typing import NDArray

from aclib.backend.base import Array, Clock
from aclib.io.records import Matrix
from aclib.nnet.batches import BatchSource
from aclib.nnet.network import Network
from aclib.selection import Pieces, Selection

VALUES_AT_ONCE = 1 << 26  # of the widest unpooled activations in a stretch of a long clip


class ClipBatchSource(BatchSource):
    """A short clip repeats to the training length. A long one gives one random crop per such length."""

    def draw(self, clock: Clock) -> tuple[Array, Array]:
        images = self._buffers.get("batch", self.batch_size, self._network.shape.clip_frames, self._network.width, 1)
        self.backend.conv.gather_clips(self._frames, self._labels, self._order, clock, images, self._batch_labels)
        return images, self._batch_labels

    def _cut(self, selection: Selection) -> Pieces:
        return selection.pieces(self._network.shape.clip_frames)

    def _examples_in(self, group: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.ones(len(group), np.int64)

    def _examples(self, group: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.int64]:
        rows = self._pieces.rows[group]
        offsets = random.integers(np.maximum(rows - self._network.shape.clip_frames, 0) + 1)
        return np.stack([self._first_rows[group], rows, offsets], axis=1)


def embed_clip(network: Network, frames: Matrix) -> Array:
    """One clip alone, so that nothing else can sway it. A long one runs in overlapping stretches, to the same mean."""
    backend, shape = network.backend, network.shape
    if len(frames) < shape.clip_frames:
        frames = np.resize(frames, (shape.clip_frames, frames.shape[1]))
    # In rows of the last block's output: each convolution looks one row of its own input further.
    stride, reach = network.stride, len(shape.channels)
    rows = len(frames) // stride
    stretch = max(4 * reach, VALUES_AT_ONCE // (stride * network.width * max(shape.channels)))
    mean, scale = backend.download(network.input_mean), backend.download(network.input_scale)
    total = np.zeros((1, shape.channels[-1]))
    for first in range(0, rows, stretch):
        low, last = max(0, first - reach), min(first + stretch, rows)
        part = frames[low * stride : (last + reach) * stride]
        x = network.buffers.get("image", 1, *part.shape, 1)
        backend.write(x, ((part - mean) * scale).reshape(x.shape))
        for block in network.blocks.values():
            x = block.forward(x, None)
        total += backend.download(network.average.over(x, first - low, last - low)) * ((last - first) / rows)
    x = network.buffers.get("average", *total.shape)
    backend.write(x, total)
    for layer in network.dense.values():
        x = layer.forward(x, None)
    return x
