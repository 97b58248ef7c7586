"""Optimisers. Gradients are sums over the batch, so an SGD rate means what it does in TNet and Kaldi."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from aclib.backend.base import Array, Backend, Clock, Parameter
from aclib.nnet.layers.dense import Dense
from aclib.nnet.layers.layer import Layer
from aclib.nnet.network import Network
from aclib.nnet.training.options import Settings


class Optimizer(ABC):
    def __init__(self, backend: Backend, layers: Mapping[str, Layer], decay: float, slots: tuple[str, ...]) -> None:
        self.backend, self._decay = backend, decay
        self.state: dict[str, Array] = {}
        self._slots: dict[int, list[Array]] = {}
        for layer_name, layer in layers.items():
            for name, parameter in layer.parameters.items():
                arrays = {f"{layer_name}.{name}.{s}": backend.zeros(*parameter.value.shape, fp32=True) for s in slots}
                self.state |= arrays
                self._slots[id(parameter)] = list(arrays.values())

    def update(self, layer: Layer, clock: Clock) -> None:
        for name, parameter in layer.parameters.items():
            self._update(parameter, self._slots[id(parameter)], self._decay if name == "weights" else 0.0, clock)

    @abstractmethod
    def _update(self, parameter: Parameter, slots: list[Array], decay: float, clock: Clock) -> None: ...


class Sgd(Optimizer):
    def __init__(self, backend: Backend, layers: Mapping[str, Layer], decay: float = 0, momentum: float = 0) -> None:
        super().__init__(backend, layers, decay, ("velocity",) if momentum else ())
        self._momentum = momentum

    def _update(self, parameter: Parameter, slots: list[Array], decay: float, clock: Clock) -> None:
        self.backend.updates.sgd(parameter, slots[0] if slots else None, self._momentum, decay, clock)


class CentredSgd(Sgd):
    """Sigmoid outputs share a large mean, along which plain SGD overshoots; this takes it out of the step."""

    def update(self, layer: Layer, clock: Clock) -> None:
        if not isinstance(layer, Dense):
            super().update(layer, clock)
            return
        means = layer.buffers.get("input_means", layer.x.shape[1], fp32=True)
        self.backend.dense.column_means(layer.x, means)
        self.backend.updates.centred_sgd(layer.weights, layer.bias, means, self._decay, clock)


class Adam(Optimizer):
    def __init__(self, backend: Backend, layers: Mapping[str, Layer], decay: float = 0) -> None:
        super().__init__(backend, layers, decay, ("mean", "square"))

    def _update(self, parameter: Parameter, slots: list[Array], decay: float, clock: Clock) -> None:
        self.backend.updates.adam(parameter, slots[0], slots[1], decay, clock)


def optimizer_for(network: Network, settings: Settings) -> Optimizer:
    if settings.optimizer == "adam":
        return Adam(network.backend, network.layers, settings.weight_decay)
    kind = CentredSgd if settings.optimizer == "centred-sgd" else Sgd
    return kind(network.backend, network.layers, settings.weight_decay * settings.batch_size, settings.momentum)
