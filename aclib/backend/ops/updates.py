"""One optimiser step on one parameter, at the clock's rate."""

from abc import ABC, abstractmethod

from aclib.backend.arrays import Array, Clock, Parameter, Vector

ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8


class UpdateOps(ABC):
    @abstractmethod
    def sgd(self, parameter: Parameter, velocity: Array | None, momentum: float, decay: float, clock: Clock) -> None:
        """Set `velocity = momentum * velocity + gradient + decay * value`, and then `value -= rate * velocity`."""

    @abstractmethod
    def centred_sgd(self, weights: Parameter, bias: Parameter, input_means: Vector, decay: float, clock: Clock) -> None:
        """Take a step of plain SGD on both, in the direction that the layer would take if its input were centred."""

    @abstractmethod
    def adam(self, parameter: Parameter, mean: Array, square: Array, decay: float, clock: Clock) -> None:
        """Take a step of Adam with decoupled weight decay. `mean` and `square` are its fp32 moving averages."""
