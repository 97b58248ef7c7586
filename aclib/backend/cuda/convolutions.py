"""3 x 3 convolutions over many channels, and their gradients: by cuDNN where it works, and otherwise by cuBLAS.

Images and filters are contiguous, with channels last. Filters are `(outputs, 3, 3, inputs)`.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aclib.backend.arrays import Array, Images, Rows, Vector
from aclib.backend.cuda.cudnn import Cudnn
from aclib.backend.cuda.driver import GpuError
from aclib.backend.cuda.launch import Launcher, Workspace
from aclib.core.progress import log

Norm = tuple[Vector, Vector, Vector, Vector]  # a batch norm's mean, inverse deviation, gain and shift


class PatchConvolutions:
    """A convolution as one product with every pixel's 3 x 3 neighbourhood. It needs no plan, so it suits any shape."""

    def __init__(self, launch: Launcher, values_at_once: int) -> None:
        self._launch = launch
        self._values_at_once = values_at_once
        self._workspace = Workspace(launch)

    def forward(self, x: Images, filters: Array, out: Images, norm: Norm | None = None) -> None:
        """Convolve `x`, or with `norm` its batch norm."""
        outputs = len(filters)
        pixels = out.reshape(-1, outputs)
        for first, patches in self._patches(x, norm):
            count, depth = patches.shape
            operands = (filters, depth, patches, depth)
            self._launch.driver.gemm(True, False, outputs, count, depth, 1, *operands, 0, pixels[first:], outputs)

    def input_gradient(self, delta: Images, filters: Array, out: Images) -> None:
        outputs, _, _, inputs = filters.shape
        flipped = self._workspace.get("flipped", (inputs, 3, 3, outputs))
        self._launch("conv.flip_filters", flipped.size, filters, flipped, outputs, inputs)
        self.forward(delta, flipped, out)

    def weight_gradient(self, x: Images, delta: Images, out: Array) -> None:
        """`out` is fp32."""
        outputs = len(out)
        pixels = delta.reshape(-1, outputs)
        for first, patches in self._patches(x, None):
            count, depth = patches.shape
            operands = (patches, depth, pixels[first:], outputs)
            self._launch.driver.gemm(False, True, depth, outputs, count, 1, *operands, int(first > 0), out, depth)

    def _patches(self, x: Images, norm: Norm | None) -> Iterator[tuple[int, Rows]]:
        """Yield, for one group of pixels after another, the first one's number and `(pixels, 9 * channels)`."""
        pixels, depth = x.size // x.shape[3], 9 * x.shape[3]
        most = max(1, self._values_at_once // depth)
        for first in range(0, pixels, most):
            patches = self._workspace.get("patches", (min(most, pixels - first), depth))
            arguments = (x, *(norm or (None,) * 4), patches, first, len(patches), *x.shape[1:])
            self._launch.over_pixels("conv.patches", patches.size // 8, *arguments)
            yield first, patches


class TrainingConvolutions:
    """Training has one shape for each block, for which cuDNN plans once. Patches take over whatever it cannot do."""

    def __init__(self, launch: Launcher, patches: PatchConvolutions) -> None:
        self._launch = launch
        self._patches = patches
        self._workspace = Workspace(launch)
        self._refused: set[tuple[object, ...]] = set()

    def forward(self, x: Images, filters: Array, out: Images) -> None:
        if not self._try_cudnn("forward", x, filters, out):
            self._patches.forward(x, filters, out)

    def input_gradient(self, delta: Images, filters: Array, out: Images) -> None:
        if not self._try_cudnn("input_gradient", delta, filters, out):
            self._patches.input_gradient(delta, filters, out)

    def weight_gradient(self, x: Images, delta: Images, out: Array) -> None:
        """`out` is fp32."""
        narrow = self._workspace.get("gradient", out.shape)  # cuDNN gives a gradient in its operands' type
        if self._try_cudnn("weight_gradient", x, delta, narrow):
            self._launch("conv.widen_all", out.size // 8, narrow, out, out.size // 8)
        else:
            self._patches.weight_gradient(x, delta, out)

    @cached_property
    def _cudnn(self) -> Cudnn | None:
        try:
            cudnn = self._launch.driver.load_cudnn()
            _check_answers(cudnn, self._launch)
        except GpuError as error:
            _report_fallback(error)
            return None
        return cudnn

    def _try_cudnn(self, kind: str, first: Array, second: Array, out: Array) -> bool:
        # A refusal holds for its own shapes alone. Were all to change over, a step that is being captured would
        # need buffers that the step before it did not allocate.
        request = (kind, first.shape, second.shape)
        if self._cudnn is None or request in self._refused:
            return False
        try:
            self._cudnn.run(kind, first, second, out)
        except GpuError as error:
            if not self._refused:
                _report_fallback(error)
            self._refused.add(request)
            return False
        return True


def _report_fallback(error: GpuError) -> None:
    log.info("convolving with cuBLAS, since cuDNN failed (%s)", error.cause)


def _check_answers(cudnn: Cudnn, launch: Launcher) -> None:
    """Compare a small convolution and both its gradients with NumPy's."""
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 6, 5, 8))
    filters = random.normal(size=(16, 3, 3, 8))
    delta = random.normal(size=(2, 6, 5, 16))
    x_patches, delta_patches = (
        sliding_window_view(np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), (1, 2)) for images in (x, delta)
    )
    for kind, operands, expected in (
        ("forward", (x, filters), np.einsum("nhwcij,kijc->nhwk", x_patches, filters)),
        ("input_gradient", (delta, filters), np.einsum("nhwkij,kijc->nhwc", delta_patches, filters[:, ::-1, ::-1])),
        ("weight_gradient", (x, delta), np.einsum("nhwcij,nhwk->kijc", x_patches, delta)),
    ):
        first, second, out = (launch.zeros(values.shape, fp32=False) for values in (*operands, expected))
        launch.write(first, operands[0])
        launch.write(second, operands[1])
        cudnn.run(kind, first, second, out)
        if not np.allclose(launch.read(out), expected, atol=0.05 * expected.std()):
            raise GpuError("a wrong answer to a test computation")
