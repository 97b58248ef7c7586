"""The arithmetic of batch norm on one value per channel, which blocks and sequences share."""

from dataclasses import dataclass

import numpy as np

from aclib.backend.ops.conv import NORM_EPSILON, NORM_MOMENTUM, BlockWeights
from aclib.backend.ops.sequences import NormWeights
from aclib.core.arrays import Matrix


@dataclass(frozen=True)
class Normalizer:
    """One pass of a batch norm, whose output is `x * scale + shift`. Each array is `(channels,)`."""

    weights: BlockWeights | NormWeights
    mean: Matrix
    inverse_deviation: Matrix
    scale: Matrix
    shift: Matrix

    @classmethod
    def for_inference(cls, weights: BlockWeights | NormWeights) -> "Normalizer":
        return cls._of_moments(weights, weights.running_mean, weights.running_variance)

    @classmethod
    def for_training(cls, weights: BlockWeights | NormWeights, sums: np.ndarray, count: int) -> "Normalizer":
        """Use, and move the running moments towards, the sums of `count` inputs and their squares: `(2, channels)`."""
        mean, square = sums / count
        variance = np.maximum(square - mean**2, 0)
        unbiased = variance * count / max(count - 1, 1)
        weights.running_mean[...] += NORM_MOMENTUM * (mean - weights.running_mean)
        weights.running_variance[...] += NORM_MOMENTUM * (unbiased - weights.running_variance)
        return cls._of_moments(weights, mean, variance)

    @classmethod
    def _of_moments(cls, weights: BlockWeights | NormWeights, mean: np.ndarray, variance: np.ndarray) -> "Normalizer":
        mean = mean.astype(np.float32)
        inverse_deviation = (1 / np.sqrt(variance + NORM_EPSILON)).astype(np.float32)
        scale = weights.gain.value * inverse_deviation
        return cls(weights, mean, inverse_deviation, scale, weights.shift.value - mean * scale)

    def backward(self, sums: np.ndarray, count: int) -> Matrix:
        """Store the gradients of the gain and the shift, given the sums of `delta` and of `delta * x`.

        Return the factors of `delta`, of `x` and of 1 whose sum is the gradient of `x`: `(3, channels)`.
        """
        shift_gradient, with_input = sums
        gain_gradient = (with_input - self.mean * shift_gradient) * self.inverse_deviation
        self.weights.gain.gradient[...] = gain_gradient
        self.weights.shift.gradient[...] = shift_gradient
        per_input = -self.scale * self.inverse_deviation * gain_gradient / count
        constant = -self.scale * shift_gradient / count - per_input * self.mean
        return np.array([self.scale, per_input, constant], np.float32)
