"""Optimiser steps on the GPU, each one kernel."""

from typing import Any

from aclib.backend.arrays import Array, Clock, Parameter, Vector
from aclib.backend.cuda.launch import WARP, Launcher, extent
from aclib.backend.ops.updates import ADAM_BETAS, ADAM_EPSILON, UpdateOps


class CudaUpdates(UpdateOps):
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def sgd(self, parameter: Parameter, velocity: Array | None, momentum: float, decay: float, clock: Clock) -> None:
        self._each_value("updates.sgd", parameter, velocity, float(momentum), float(decay), clock.rates, clock.position)

    def centred_sgd(self, weights: Parameter, bias: Parameter, input_means: Vector, decay: float, clock: Clock) -> None:
        rows, _, pitch = extent(weights.value)
        arguments = (bias.value, bias.gradient, input_means, float(decay), clock.rates, clock.position)
        self._launch("updates.centred_sgd", rows * WARP, *_arrays(weights), *arguments, rows, pitch)

    def adam(self, parameter: Parameter, mean: Array, square: Array, decay: float, clock: Clock) -> None:
        settings = (*ADAM_BETAS, ADAM_EPSILON, float(decay), clock.rates, clock.adam_rates, clock.position)
        self._each_value("updates.adam", parameter, mean, square, *settings)

    def _each_value(self, kernel: str, parameter: Parameter, *arguments: Any) -> None:
        rows, _, pitch = extent(parameter.value)
        self._launch(kernel, rows * pitch // 8, *_arrays(parameter), *arguments, rows * pitch // 8)


def _arrays(parameter: Parameter) -> tuple[Array, Array, Array]:
    return parameter.value, None if parameter.operand is parameter.value else parameter.operand, parameter.gradient
