"""One optimiser step on one parameter, at the clock's rate."""

from abc import ABC, abstractmethod

from aclib.backend.arrays import Array, Clock, Parameter

ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8


class UpdateOps(ABC):
    @abstractmethod
    def sgd(self, parameter: Parameter, velocity: Array | None, momentum: float, decay: float, clock: Clock) -> None:
        """`velocity = momentum * velocity + gradient + decay * value`, then `value -= rate * velocity`."""

    @abstractmethod
    def centred_sgd(self, weights: Parameter, bias: Parameter, input_means: Array, decay: float, clock: Clock) -> None:
        """Plain SGD on both, in the direction that the layer would take if its input were centred."""

    @abstractmethod
    def adam(self, parameter: Parameter, mean: Array, square: Array, decay: float, clock: Clock) -> None:
        """Adam, with decoupled weight decay."""
