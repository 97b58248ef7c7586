"""The CNN on the GPU: cuDNN or cuBLAS for convolutions over many channels, and fused kernels for all the rest."""

from typing import Any

import numpy as np

from aclib.backend.arrays import Array, Clock, Images, Parameter, Rows, Table
from aclib.backend.cuda.convolutions import PatchConvolutions, TrainingConvolutions
from aclib.backend.cuda.launch import THREADS, WARP, Launcher, Workspace, pitch
from aclib.backend.ops.conv import NORM_EPSILON, NORM_MOMENTUM, BlockOps, BlockWeights, ConvOps, Pooling

PATCH_VALUES_AT_ONCE = 1 << 26
FIRST_BLOCK_SUMS = 20  # per channel; conv.cu names them


class CudaConv(ConvOps):
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch
        self._patches = PatchConvolutions(launch, PATCH_VALUES_AT_ONCE)
        self._convolutions = TrainingConvolutions(launch, self._patches)

    def block(self, weights: BlockWeights, pooling: Pooling) -> BlockOps:
        if weights.weights.value.shape[3] == 1:
            return _FirstBlock(weights, pooling, self._launch)
        return _LaterBlock(weights, pooling, self._launch, self._patches, self._convolutions)

    def gather_clips(
        self, frames: Rows, labels: Table, order: Table, noise: Rows, scale: float, clock: Clock, out: Images,
        out_labels: Table,
    ) -> None:  # fmt: skip
        arguments = (frames, labels, order, noise, float(scale), clock.position, out, out_labels)
        self._launch("clips.gather", out.size, *arguments, *out.shape[:3], pitch(frames))

    def average(self, x: Images, first: int, last: int, out: Rows) -> None:
        batch, height, width, channels = x.shape
        sizes = (height * width, first * width, last * width, channels, pitch(out))
        self._launch("conv.average", batch * channels // 8 * THREADS, x, out, *sizes)

    def average_gradient(self, delta: Rows, out: Images) -> None:
        batch, height, width, channels = out.shape
        sizes = (batch, height * width, channels, pitch(delta))
        self._launch.over_pixels("conv.average_gradient", out.size // 8, delta, out, *sizes)

    def add_peak(self, x: Images, first: int, last: int, out: Rows, winners: Rows) -> None:
        self._launch("clips.add_peak", out.size, x, out, winners, first, last, *x.shape, pitch(out))

    def add_peak_gradient(self, delta: Rows, winners: Rows, out: Images) -> None:
        self._launch("clips.add_peak_gradient", out.size // out.shape[1], delta, winners, out, *out.shape, pitch(delta))


class _Block(BlockOps):
    def __init__(self, weights: BlockWeights, pooling: Pooling, launch: Launcher) -> None:
        super().__init__(weights, pooling)
        self._launch = launch
        mean, inverse_deviation = (launch.zeros((self.inputs,), fp32=True) for _ in range(2))
        self._moments = (mean, inverse_deviation)
        # Kernels add into this, and whichever kernel reads it leaves zeros behind.
        self._sums = launch.zeros((max(FIRST_BLOCK_SUMS * self.outputs, 2 * self.inputs),), fp32=True)
        self._workspace = Workspace(launch)

    def _find_moments(self, x: Images, training: bool) -> None:
        pixels = x.size // self.inputs
        if training and self.inputs == 1:
            self._run("single_channel_moments", pixels // 16 + 1, x, self._sums, pixels)
        elif training:
            self._run("channel_moments", x.size // 8, x, self._sums, pixels, self.inputs)
        running = (self.weights.running_mean, self.weights.running_variance)
        arguments = (self._sums, training, NORM_MOMENTUM, NORM_EPSILON, *running, *self._moments)
        self._launch("conv.finish_moments", self.inputs, *arguments, pixels, self.inputs)

    def _codes(self, y: Images) -> Array:
        return self._workspace.get("codes", y.shape, np.uint8)

    def _sizes(self, x: Images) -> tuple[int, ...]:
        return *x.shape[:3], self.outputs, *self.pooling

    def _run(self, kernel: str, work: int, *arguments: Any) -> None:
        self._launch.over_pixels(f"conv.{kernel}", work, *arguments)


class _FirstBlock(_Block):
    def forward(self, x: Images, training: bool, y: Images) -> None:
        block = self.weights
        self._find_moments(x, training)
        values = (p.value for p in (block.gain, block.shift, block.weights, block.bias, block.slopes))
        self._run("first_block", y.size // 8, x, *self._moments, *values, y, self._codes(y), *self._sizes(x))

    def backward(self, x: Images, y: Images, delta: Images, input_delta: Images | None) -> None:
        block = self.weights
        arguments = (x, *self._moments, delta, y, self._codes(y), block.slopes.value, self._sums)
        self._run("first_block_sums", y.size // y.shape[2], *arguments, *self._sizes(x))
        values = (p.value for p in (block.weights, block.gain, block.shift))
        gradients = (p.gradient for p in (block.weights, block.bias, block.slopes, block.gain, block.shift))
        self._launch("conv.first_block_gradients", WARP, self._sums, *values, *gradients, self.outputs)


class _LaterBlock(_Block):
    """Training has one shape, for which cuDNN plans once. Clips have every length, so inference needs no plan."""

    def __init__(
        self, weights: BlockWeights, pooling: Pooling, launch: Launcher, patches: PatchConvolutions,
        convolutions: TrainingConvolutions,
    ) -> None:  # fmt: skip
        super().__init__(weights, pooling, launch)
        self._patches = patches
        self._convolutions = convolutions

    def forward(self, x: Images, training: bool, y: Images) -> None:
        block = self.weights
        z = self._workspace.get("z", (*x.shape[:3], self.outputs))
        self._find_moments(x, training)
        norm = (*self._moments, block.gain.value, block.shift.value)
        if training:
            normalized = self._workspace.get("normalized", x.shape)
            self._run("batch_norm", x.size // 8, x, *norm, normalized, x.size // self.inputs, self.inputs)
            self._convolutions.forward(normalized, block.weights.operand, z)
        else:
            self._patches.forward(x, block.weights.operand, z, norm)
        arguments = (z, block.bias.value, block.slopes.value, y, self._codes(y))
        self._run("activate_and_pool", y.size // 8, *arguments, *self._sizes(x))

    def backward(self, x: Images, y: Images, delta: Images, input_delta: Images | None) -> None:
        block = self.weights
        pixels = x.size // self.inputs
        dz = self._workspace.get("z", (*x.shape[:3], self.outputs))
        self._run("unpool", y.size // 8, delta, y, self._codes(y), block.slopes.value, dz, self._sums, *self._sizes(x))
        self._take_sums(block.bias, block.slopes)

        self._convolutions.weight_gradient(self._workspace.get("normalized", x.shape), dz, block.weights.gradient)
        self._convolutions.input_gradient(dz, block.weights.operand, input_delta)

        self._run("batch_norm_sums", x.size // 8, x, input_delta, *self._moments, self._sums, pixels, self.inputs)
        self._take_sums(block.gain, block.shift)
        norm = (*self._moments, block.gain.value, block.gain.gradient, block.shift.gradient)
        self._run("batch_norm_gradient", x.size // 8, x, input_delta, *norm, pixels, self.inputs)

    def _take_sums(self, first: Parameter, second: Parameter) -> None:
        """Move the two sums that a kernel has left for each channel into these gradients."""
        channels = len(first.gradient)
        self._launch("conv.take_sums", channels, self._sums, first.gradient, second.gradient, channels)
