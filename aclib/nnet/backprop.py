"""One step of back-propagation."""

from aclib.backend.base import Array, Clock
from aclib.nnet.layers import Layer
from aclib.nnet.network import Network
from aclib.nnet.optimizers import Optimizer
from aclib.nnet.trainer import Learner, take_sum


class Backprop(Learner):
    def __init__(
        self,
        network: Network,
        optimizer: Optimizer,
        batch_size: int,
        centroid_weight: float = 1.0,
        smoothing: float = 0.0,
    ) -> None:
        self.network, self._optimizer, self._backend = network, optimizer, network.backend
        self._centroid_weight, self._smoothing = centroid_weight, smoothing
        self._row_losses = self._backend.zeros(batch_size, fp32=True)
        self._score_delta = self._backend.zeros(batch_size, len(network.shape.classes))

    def step(self, inputs: Array, labels: Array, clock: Clock) -> None:
        def update(layer: Layer) -> None:
            self._optimizer.update(layer, clock)

        network, body, delta = self.network, list(self.network.body.values()), None
        embeddings = network.embed(inputs, clock)
        if network.output:
            logits = network.output.forward(embeddings, clock)
            self._backend.losses.cross_entropy(
                logits, labels, 1.0, self._score_delta, self._row_losses, self._smoothing
            )
            delta = network.output.backward(self._score_delta, update, is_first=not body)
        if network.centroids:
            delta = network.centroids.learn(embeddings, labels, self._centroid_weight, delta, self._row_losses)
        for layer in reversed(body):
            delta = layer.backward(delta, update, is_first=layer is body[0])

    def take_loss(self) -> float:
        return take_sum(self._backend, self._row_losses)

    def state(self) -> dict[str, Array]:
        return self._optimizer.state
