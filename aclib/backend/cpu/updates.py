"""Optimiser steps on the CPU."""

from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np

from aclib.backend.arrays import Array, Clock, Parameter, Vector
from aclib.backend.cpu.workers import ELEMENT_WORK, Workers
from aclib.backend.ops.updates import UpdateOps


class CpuUpdates(UpdateOps):
    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    @cached_property
    def _kernels(self) -> ModuleType:
        from aclib.backend.cpu import update_kernels

        return update_kernels

    def sgd(self, parameter: Parameter, velocity: Array | None, momentum: float, decay: float, clock: Clock) -> None:
        rate = clock.rates[clock.position[0]]
        if velocity is None:
            self._each_value(self._kernels.sgd, parameter, [], decay, rate)
        else:
            self._each_value(self._kernels.momentum_sgd, parameter, [velocity], momentum, decay, rate)

    def centred_sgd(self, weights: Parameter, bias: Parameter, input_means: Vector, decay: float, clock: Clock) -> None:
        arrays = (weights.value, weights.gradient, bias.value, bias.gradient, input_means)
        job = partial(self._kernels.centred_sgd, *arrays, np.float32(decay), clock.rates[clock.position[0]])
        self._workers.split(job, len(weights.value), weights.value.size * ELEMENT_WORK)

    def adam(self, parameter: Parameter, mean: Array, square: Array, decay: float, clock: Clock) -> None:
        now = clock.position[0]
        shrink = 1 - clock.rates[now] * decay
        self._each_value(self._kernels.adam, parameter, [mean, square], shrink, clock.adam_rates[now])

    def _each_value(self, kernel: Any, parameter: Parameter, state: list[Array], *settings: float) -> None:
        arrays = [array.reshape(-1) for array in (parameter.value, parameter.gradient, *state)]
        job = partial(kernel, *arrays, *map(np.float32, settings))
        self._workers.split(job, parameter.value.size, parameter.value.size * ELEMENT_WORK)
