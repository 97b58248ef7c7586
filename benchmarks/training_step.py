"""One training step beside PyTorch, with the data already on the device."""

import itertools
from dataclasses import dataclass

import numpy as np
from timing import OURS, Work, race, show

from aclib.backend.base import Backend
from aclib.nnet.backprop import Backprop
from aclib.nnet.network import Network
from aclib.nnet.optimizers import Adam, CentredSgd, Sgd
from aclib.nnet.rbm import ContrastiveDivergence
from aclib.nnet.shape import Shape
from aclib.nnet.trainer import Learner, make_clock

RATE = 1e-6  # the data is random, so nothing should move far


@dataclass(frozen=True)
class Task:
    width: int
    batch: int
    shape: Shape
    optimizer: str

    @property
    def input_shape(self) -> tuple[int, ...]:
        return (self.batch, self.shape.clip_frames, self.width, 1) if self.shape.channels else (self.batch, self.width)

    @property
    def multiply_adds(self) -> int:
        """Of the products alone. A 3 x 3 convolution counts at the rate of Winograd's F(6, 3), without edges."""
        shape, total = self.shape, 0.0
        rows, columns = shape.clip_frames, self.width
        for (inputs, outputs), pool in zip(
            itertools.pairwise((1, *shape.channels)), shape.pools(self.width), strict=True
        ):
            total += rows * columns * inputs * outputs * (2 * 9 if inputs == 1 else 3 * 64 / 36)
            rows, columns = rows // pool, columns // pool
        sizes = (shape.channels[-1] if shape.channels else self.width, *shape.hidden, len(shape.classes))
        for number, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
            total += inputs * outputs * (5 if not shape.classes else 3 if number or shape.channels else 2)
        return round(total * self.batch)


def classes(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


TASKS = {
    "dnn": Task(462, 1024, Shape((2000, 2000, 2000), "sigmoid", classes(40)), "sgd"),
    "second-net": Task(200, 1024, Shape((1000, 1000), "sigmoid", classes(40)), "sgd"),
    "relu-adam": Task(462, 1024, Shape((1024, 1024), "relu", classes(10)), "adam"),
    "rbm": Task(2000, 1024, Shape((2000,), "sigmoid", ()), "sgd"),
    "cnn": Task(60, 32, Shape((), "relu", classes(10), (256, 256), 251), "adam"),
    "cnn-plus": Task(64, 32, Shape((), "relu", classes(10), (32, 64, 128, 256, 256), 128, peaks=True), "adam"),
    "dnn-centred": Task(462, 1024, Shape((2000, 2000, 2000), "sigmoid", classes(40)), "centred-sgd"),
    "odd-mlp": Task(123, 200, Shape((700, 333), "relu", classes(7)), "adam"),
    "odd-cnn": Task(45, 20, Shape((), "relu", classes(7), (24, 72, 40), 99), "adam"),
}


def our_steps(backend: Backend, task: Task, x: np.ndarray, labels: np.ndarray, steps: int) -> Work:
    network = Network(backend, task.width, task.shape)
    network.initialize(0)
    learner: Learner
    if task.shape.classes:
        optimizer = {"adam": Adam, "sgd": Sgd, "centred-sgd": CentredSgd}[task.optimizer](backend, network.layers)
        learner = Backprop(network, optimizer, task.batch)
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
        steps = (100 if task.shape.channels else 1000) if on_gpu else max(1, int(1e10 / task.multiply_adds))
        x = random.standard_normal(task.input_shape, np.float32)
        labels = random.integers(max(1, len(task.shape.classes)), size=task.batch)
        contenders = {OURS: our_steps(backend, task, x, labels, steps)}
        if with_peers:
            from pytorch_peer import their_steps

            contenders |= their_steps(task.width, task.shape, task.optimizer, x, labels, steps, on_gpu, RATE)
        show(f"step: {name}", race(contenders, 7, steps), None if on_gpu else task.multiply_adds)
