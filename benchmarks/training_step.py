"""One training step beside PyTorch, with the data already on the device. The ratio is the peer's time over ours.

python benchmarks/training_step.py [--device cpu|cuda] [--only-aclib] [TASK ...]
"""

import argparse
import resource
from dataclasses import dataclass

import numpy as np
from timing import Work, race, show, show_heading

from aclib.backend import select_backend
from aclib.backend.base import Backend
from aclib.nnet.backprop import Backprop
from aclib.nnet.network import Network
from aclib.nnet.optimizers import Adam, Sgd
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


def classes(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


TASKS = {
    "dnn": Task(462, 1024, Shape((2000, 2000, 2000), "sigmoid", classes(40)), "sgd"),
    "second-net": Task(200, 1024, Shape((1000, 1000), "sigmoid", classes(40)), "sgd"),
    "relu-adam": Task(462, 1024, Shape((1024, 1024), "relu", classes(10)), "adam"),
    "rbm": Task(2000, 1024, Shape((2000,), "sigmoid", ()), "sgd"),
    "cnn": Task(60, 32, Shape((), "relu", classes(10), (256, 256), 251), "adam"),
    "cnn-narrow-deep": Task(60, 32, Shape((), "relu", classes(10), (32, 64, 128, 256, 256), 128), "adam"),
}


def our_steps(backend: Backend, task: Task, x: np.ndarray, labels: np.ndarray, steps: int) -> Work:
    network = Network(backend, task.width, task.shape)
    network.initialize(0)
    learner: Learner
    if task.shape.classes:
        optimizer = (Adam if task.optimizer == "adam" else Sgd)(backend, network.layers)
        learner = Backprop(network, optimizer, task.batch)
    else:
        learner = ContrastiveDivergence(network, 0, momentum=0.5, decay=0.0002)
    inputs, targets = backend.upload(x, exact=False), backend.integers(labels.astype(np.int32))

    def work() -> None:
        clock = make_clock(backend, np.full(steps, RATE), 0, seed=0)
        backend.repeat(lambda: learner.step(inputs, targets, clock), steps, clock)
        assert np.isfinite(learner.take_loss())

    return work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"of {', '.join(TASKS)}")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only-aclib", action="store_true", help="leave PyTorch out, and report peak memory")
    arguments = parser.parse_args()
    backend = select_backend(arguments.device)
    on_gpu = backend.description.startswith("cuda")
    show_heading(backend.description)
    for name in arguments.tasks or TASKS:
        task, random = TASKS[name], np.random.default_rng(0)
        steps = (100 if task.shape.channels else 1000) if on_gpu else 1 if task.shape.channels else 3
        x = random.standard_normal(task.input_shape, np.float32)
        labels = random.integers(max(1, len(task.shape.classes)), size=task.batch)
        contenders = {"aclib": our_steps(backend, task, x, labels, steps)}
        if not arguments.only_aclib:
            from pytorch_peer import their_steps

            contenders |= their_steps(task.width, task.shape, task.optimizer, x, labels, steps, on_gpu, RATE)
        show(name, race(contenders, arguments.rounds, steps))
    if arguments.only_aclib:
        print(f"\npeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
