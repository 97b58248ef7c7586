"""Greedy pre-training of a stack of RBMs by one step of contrastive divergence."""

from dataclasses import dataclass

import numpy as np

from aclib.backend.base import Array, Backend, Clock
from aclib.backend.ops.dense import Activation
from aclib.core.errors import TrainingError
from aclib.corpus.selection import Selection
from aclib.features.normalize import mean_and_scale
from aclib.io.checkpoint import Checkpoint
from aclib.io.records import StepRecord
from aclib.nnet.buffers import Buffers
from aclib.nnet.layers.dense import Dense
from aclib.nnet.layers.layer import Pass
from aclib.nnet.layout import Layout
from aclib.nnet.network import NORMALIZATION, Network
from aclib.nnet.step import record_of
from aclib.nnet.training.architectures.architecture import hidden_layers
from aclib.nnet.training.batches import BatchSource
from aclib.nnet.training.schedules import Schedule
from aclib.nnet.training.trainer import Learner, Trainer, take_sum
from aclib.steps.history import History
from aclib.steps.provenance import as_sources
from aclib.steps.step import digest

# TNet's deviation of 0.1 diverges at the paper's rates.
GAUSSIAN_DEVIATION, BERNOULLI_DEVIATION = 0.01, 0.03
WORST_USEFUL_ERROR = 2.0  # always answering with the mean gives 1


@dataclass(frozen=True)
class RbmOptions:
    hidden: tuple[int, ...] = (2000, 2000, 2000)
    gaussian_rate: float = 0.005
    gaussian_epochs: int = 10
    bernoulli_rate: float = 0.05
    bernoulli_epochs: int = 5
    momentum: float = 0.5
    weight_decay: float = 0.0002
    batch_size: int = 1024
    seed: int = 0


class ContrastiveDivergence(Learner):
    """Trains one layer on the hidden probabilities of those below. Only the lowest has Gaussian visible units."""

    loss_name = "reconstruction error"

    def __init__(self, network: Network, depth: int, momentum: float, decay: float) -> None:
        self.network, self._backend, self._momentum, self._decay = network, network.backend, momentum, decay
        *self._below, layer = list(network.body.values())[: depth + 1]
        assert isinstance(layer, Dense)
        self._layer, visible_units = layer, layer.weights.value.shape[1]
        self.visible_bias = self._backend.parameter(visible_units)
        self._parameters = {"weights": layer.weights, "bias": layer.bias, "visible_bias": self.visible_bias}
        self._velocities = {n: self._backend.zeros(*p.value.shape, fp32=True) for n, p in self._parameters.items()}
        self._errors = self._backend.zeros(visible_units, fp32=True)
        self._buffers = Buffers(self._backend)

    def step(self, inputs: Array, targets: Array, clock: Clock) -> None:
        dense, layer, visible = self._backend.dense, self._layer, inputs
        run = Pass(len(inputs))
        for below in self._below:
            visible = below.forward(visible, run)
        hidden = layer.forward(visible, run)
        states, hidden_again = (self._buffers.get(name, *hidden.shape) for name in ("states", "hidden_again"))
        rebuilt = self._buffers.get("rebuilt", *visible.shape)
        visible_units = Activation.SIGMOID if self._below else Activation.LINEAR

        dense.sample(hidden, clock, states)
        dense.affine(states, layer.weights.operand, self.visible_bias.value, visible_units, rebuilt, transposed=True)
        with self._backend.on_side_stream():
            dense.column_differences(rebuilt, visible, self.visible_bias.gradient, self._errors)
            self._update("visible_bias", 0.0, clock)
        dense.affine(rebuilt, layer.weights.operand, layer.bias.value, Activation.SIGMOID, hidden_again)
        with self._backend.on_side_stream():
            unused = self._buffers.get("hidden_errors", hidden.shape[1], fp32=True)
            dense.column_differences(hidden_again, hidden, layer.bias.gradient, unused)
            self._update("bias", 0.0, clock)
        dense.weight_gradient(hidden_again, rebuilt, layer.weights.gradient)
        dense.weight_gradient(hidden, visible, layer.weights.gradient, subtract=True)
        self._update("weights", self._decay * len(inputs), clock)

    def take_loss(self) -> float:
        return take_sum(self._backend, self._errors) / len(self._errors)

    def state(self) -> dict[str, Array]:
        return {"visible_bias": self.visible_bias.value} | {f"{n}.velocity": v for n, v in self._velocities.items()}

    def _update(self, name: str, decay: float, clock: Clock) -> None:
        self._backend.updates.sgd(self._parameters[name], self._velocities[name], self._momentum, decay, clock)


def stack_of(hidden: tuple[int, ...]) -> Layout:
    return Layout("rbm", tuple(hidden_layers(hidden, "sigmoid")), head=None, classes=())


def pretrain(
    backend: Backend, data: Selection, options: RbmOptions, budget: int, checkpoint: Checkpoint | None = None
) -> StepRecord:
    network = Network(backend, data.header.width, stack_of(options.hidden))
    start = dict(zip(NORMALIZATION, mean_and_scale(data.matrices()), strict=True))
    saved = None
    if checkpoint:
        signature = data.signature(options, digest(start))
        budget = checkpoint.settle_budget(signature, budget)
        saved = checkpoint.resume(signature)
    random = np.random.default_rng(options.seed)
    for depth, (name, layer) in enumerate(network.body.items()):
        deviation = BERNOULLI_DEVIATION if depth else GAUSSIAN_DEVIATION
        start[f"{name}.weights"] = deviation * random.standard_normal(layer.parameters["weights"].value.shape, "f4")
    network.load(start, partly=True)

    batches = BatchSource(network, data, data.pieces(), options.batch_size, budget, options.seed)
    for depth in range(saved.state["position"]["stage"] if saved else 0, len(options.hidden)):
        rate = options.bernoulli_rate if depth else options.gaussian_rate
        epochs = options.bernoulli_epochs if depth else options.gaussian_epochs
        learner = ContrastiveDivergence(network, depth, options.momentum, options.weight_decay)
        # RBM rates are quoted for the mean over the batch, and our gradients are sums.
        schedule = Schedule(rate / options.batch_size, epochs)
        trainer = Trainer(learner, batches, schedule, checkpoint=checkpoint, title=f"RBM {depth + 1}, ", stage=depth)
        if saved:
            trainer.restore(saved)
            saved = None
        if (error := trainer.run().epochs[-1].loss) > WORST_USEFUL_ERROR:
            raise TrainingError(f"RBM {depth + 1} diverged: its reconstruction error is {error:.3g}; lower its rate")
    return record_of(network, History(pretrained=as_sources(data.pairs), frame_shift=data.header.frame_shift))
