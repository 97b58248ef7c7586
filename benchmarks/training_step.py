"""One training step beside PyTorch, with the data already on the device."""

import itertools
from dataclasses import dataclass

import numpy as np
from layouts import cnn, cnn_plus, mlp
from timing import OURS, Work, race, show

from aclib.backend.base import Backend
from aclib.nnet.heads.head import LossSettings
from aclib.nnet.layout import Layout
from aclib.nnet.network import Network
from aclib.nnet.training.backprop import Backprop
from aclib.nnet.training.optimizers import Adam, CentredSgd, Sgd
from aclib.nnet.training.rbm import ContrastiveDivergence, stack_of
from aclib.nnet.training.trainer import Learner, make_clock

RATE = 1e-6  # the data is random, so nothing should move far


@dataclass(frozen=True)
class Task:
    width: int
    batch: int
    layout: Layout
    optimizer: str

    @property
    def input_shape(self) -> tuple[int, ...]:
        clip = self.layout.clip
        return (self.batch, clip.frames, self.width, 1) if clip else (self.batch, self.width)

    @property
    def multiply_adds(self) -> int:
        """Of the products alone. A 3 x 3 convolution counts at the rate of Winograd's F(6, 3), without edges."""
        layout, total = self.layout, 0.0
        rows, columns, inputs = layout.clip.frames if layout.clip else 1, self.width, 1
        for block in (layer for layer in layout.layers if layer["kind"] == "conv-block"):
            total += rows * columns * inputs * block["channels"] * (2 * 9 if inputs == 1 else 3 * 64 / 36)
            rows, columns, inputs = rows // block["time_pool"], columns // block["frequency_pool"], block["channels"]
        sizes = (inputs if layout.clip else self.width, *layout.option_of("hidden", "units"), len(layout.classes))
        for number, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
            total += inputs * outputs * (5 if not layout.classes else 3 if number or layout.clip else 2)
        return round(total * self.batch)


TASKS = {
    "dnn": Task(462, 1024, mlp((2000, 2000, 2000), "sigmoid", 40), "sgd"),
    "second-net": Task(200, 1024, mlp((1000, 1000), "sigmoid", 40), "sgd"),
    "relu-adam": Task(462, 1024, mlp((1024, 1024), "relu", 10), "adam"),
    "rbm": Task(2000, 1024, stack_of((2000,)), "sgd"),
    "cnn": Task(60, 32, cnn((256, 256), 251, 10), "adam"),
    "cnn-plus": Task(64, 32, cnn_plus(10), "adam"),
    "dnn-centred": Task(462, 1024, mlp((2000, 2000, 2000), "sigmoid", 40), "centred-sgd"),
    "odd-mlp": Task(123, 200, mlp((700, 333), "relu", 7), "adam"),
    "odd-cnn": Task(45, 20, cnn((24, 72, 40), 99, 7), "adam"),
}


def our_steps(backend: Backend, task: Task, x: np.ndarray, labels: np.ndarray, steps: int) -> Work:
    network = Network(backend, task.width, task.layout)
    network.initialize(0)
    learner: Learner
    if task.layout.classes:
        optimizer = {"adam": Adam, "sgd": Sgd, "centred-sgd": CentredSgd}[task.optimizer](backend, network.layers)
        learner = Backprop(network, optimizer, task.batch, LossSettings())
    else:
        learner = ContrastiveDivergence(network, 0, momentum=0.5, decay=0.0002)
    inputs, targets = backend.upload(x, fp32=False), backend.integers(labels.astype(np.int32))

    def work() -> None:
        clock = make_clock(backend, np.full(steps, RATE), 0, seed=0)
        backend.repeat(lambda: learner.step(inputs, targets, clock), steps, clock)
        assert np.isfinite(learner.take_loss())

    return work


def measure(backend: Backend, with_peers: bool, chosen: list[str]) -> None:
    on_gpu = backend.description.startswith("cuda")
    for name in chosen or TASKS:
        task, random = TASKS[name], np.random.default_rng(0)
        steps = (100 if task.layout.clip else 1000) if on_gpu else max(1, int(1e10 / task.multiply_adds))
        x = random.standard_normal(task.input_shape, np.float32)
        labels = random.integers(max(1, len(task.layout.classes)), size=task.batch)
        contenders = {OURS: our_steps(backend, task, x, labels, steps)}
        if with_peers:
            from pytorch_peer import their_steps

            contenders |= their_steps(task.width, task.layout, task.optimizer, x, labels, steps, on_gpu, RATE)
        show(f"step: {name}", race(contenders, 7, steps), None if on_gpu else task.multiply_adds)
