"""The CNN's operations on the CPU."""

import numpy as np

from aclib.backend.arrays import Clock, Images, Rows, Table
from aclib.backend.cpu.numpy_block import NumpyBlock
from aclib.backend.cpu.workers import ELEMENT_WORK, Workers
from aclib.backend.ops.conv import FIXED_ONE, BlockOps, BlockWeights, ConvOps, Crop, Pooling, curves_of
from aclib.core.scratch import Scratch


class CpuConv(ConvOps):
    def __init__(self, workers: Workers, brief: bool) -> None:
        self._workers, self._scratch, self._brief = workers, Scratch(), brief

    def block(self, weights: BlockWeights, pooling: Pooling) -> BlockOps:
        def tuned() -> BlockOps:
            from aclib.backend.cpu.blocks import make_block

            return make_block(weights, pooling, self._workers, self._scratch)

        return NumpyBlock(weights, pooling, tuned) if self._brief else tuned()

    def gather_clips(
        self, frames: Rows, labels: Table, order: Table, noise: Rows, scale: float, clock: Clock, out: Images,
        out_labels: Table,
    ) -> None:  # fmt: skip
        first = int(clock.position[0]) * len(out)
        crops, (_, rows, bands, _) = order[first : first + len(out)], out.shape
        curves, noise_curves = (curves_of(crops, column, bands) for column in (Crop.CURVE, Crop.NOISE_CURVE))
        times = crops[:, [Crop.OFFSET]] + np.arange(rows) * crops[:, [Crop.SPEED]] // FIXED_ONE
        times = crops[:, [Crop.FIRST_ROW]] + times % crops[:, [Crop.LENGTH]]
        shifted = np.clip(np.arange(bands) + crops[:, [Crop.BAND_SHIFT]], 0, bands - 1)
        for number, (crop, image) in enumerate(zip(crops.tolist(), out[..., 0], strict=True)):
            values = frames[times[number]][:, shifted[number]]
            if crop[Crop.NOISE_ROW] >= 0:
                other = noise[crop[Crop.NOISE_ROW] :][:rows] + noise_curves[number]
                values = np.maximum(values, other) + scale * np.log(1 + np.exp(np.abs(values - other) / -scale))
            np.add(values, curves[number], out=image)
            image[crop[Crop.TIME_MASK] : crop[Crop.TIME_MASK + 1]] = 0
            image[:, crop[Crop.BAND_MASK] : crop[Crop.BAND_MASK + 1]] = 0
        out_labels[...] = labels[crops[:, Crop.FIRST_ROW]]

    def average(self, x: Images, first: int, last: int, out: Rows) -> None:
        pixels = x[:, first:last].reshape(len(x), -1, x.shape[3])
        shares = np.full(pixels.shape[1], 1 / pixels.shape[1], np.float32)
        self._workers.split(lambda a, b: np.matmul(shares, pixels[a:b], out=out[a:b]), len(x), x.size * ELEMENT_WORK, 1)

    def average_gradient(self, delta: Rows, out: Images) -> None:
        each = (delta / (out.shape[1] * out.shape[2]))[:, None, None]
        self._workers.split(lambda a, b: np.copyto(out[a:b], each[a:b]), len(out), out.size * ELEMENT_WORK, 1)

    def add_peak(self, x: Images, first: int, last: int, out: Rows, winners: Rows) -> None:
        means = x[:, first:last].mean(axis=2)
        out += means.max(axis=1)
        winners[...] = first + means.argmax(axis=1)

    def add_peak_gradient(self, delta: Rows, winners: Rows, out: Images) -> None:
        images, channels = np.indices(delta.shape, sparse=True)
        out[images, winners.astype(np.intp), :, channels] += delta[..., None] / out.shape[2]
