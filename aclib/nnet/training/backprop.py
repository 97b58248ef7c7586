"""One step of back-propagation."""

from aclib.backend.base import Array, Clock
from aclib.nnet.heads.head import Lesson, LossSettings
from aclib.nnet.layers.layer import Layer, Pass
from aclib.nnet.network import Network
from aclib.nnet.training.optimizers import Optimizer
from aclib.nnet.training.trainer import Learner, take_sum


class Backprop(Learner):
    def __init__(self, network: Network, optimizer: Optimizer, batch_size: int, loss: LossSettings) -> None:
        self.network = network
        self._optimizer = optimizer
        self._loss = loss
        self._losses = network.backend.zeros(batch_size, fp32=True)

    def step(self, inputs: Array, targets: Array, clock: Clock) -> None:
        def update(layer: Layer) -> None:
            self._optimizer.update(layer, clock)

        body = list(self.network.body.values())
        run = Pass(len(self._losses), clock)
        embeddings = self.network.embed(inputs, run)
        lesson = Lesson(targets, run, self._loss, self._losses, update, is_first=not body)
        delta = self.network.head.learn(embeddings, lesson)
        for layer in reversed(body):
            delta = layer.backward(delta, update, is_first=layer is body[0])

    def take_loss(self) -> float:
        return take_sum(self.network.backend, self._losses)

    def state(self) -> dict[str, Array]:
        return self._optimizer.state
