"""The one training loop, for every network and RBM on every backend."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

import numpy as np

from aclib.backend.base import Array, Backend, Clock
from aclib.backend.ops.updates import ADAM_BETAS
from aclib.core.arrays import Matrix
from aclib.core.errors import TrainingError
from aclib.core.progress import log, progress
from aclib.core.typed import from_json
from aclib.io.checkpoint import Checkpoint, Saved
from aclib.nnet.network import Network
from aclib.nnet.training.batches import BatchSource, Block
from aclib.nnet.training.schedules import Schedule
from aclib.steps.history import Epoch

DIVERGED_LOSS = 1000.0


class Learner(ABC):
    """What one training step does."""

    network: Network
    loss_name = "loss"

    @abstractmethod
    def step(self, inputs: Array, targets: Array, clock: Clock) -> None: ...

    @abstractmethod
    def take_loss(self) -> float:
        """The loss summed over the examples since the last call."""

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """What, beside the network's weights, a resumed run needs."""


@dataclass
class Position:
    stage: int = 0  # which of several runs that share a checkpoint
    epoch: int = 0
    block: int = 0
    steps: int = 0
    epoch_loss: float = 0.0
    first_score: float | None = None
    best_score: float | None = None
    best_epoch: int = 0
    epochs: tuple[Epoch, ...] = ()


def make_clock(backend: Backend, rates: np.ndarray, steps_done: int, seed: int) -> Clock:
    numbers = steps_done + 1 + np.arange(len(rates))
    corrections = np.sqrt(1 - ADAM_BETAS[1] ** numbers) / (1 - ADAM_BETAS[0] ** numbers)
    seeds = np.random.default_rng([seed, steps_done]).integers(1 << 32, size=len(rates), dtype=np.uint32)
    position = backend.integers(np.zeros(1, np.int32))
    return Clock(position, backend.upload(rates), backend.upload(rates * corrections), backend.integers(seeds))


class Trainer:
    def __init__(
        self,
        learner: Learner,
        batches: BatchSource,
        schedule: Schedule,
        validate: Callable[[], float] | None = None,
        checkpoint: Checkpoint | None = None,
        title: str = "",
        stage: int = 0,
        starts_trained: bool = False,
        keeps_last: bool = False,
    ) -> None:
        """With `keeps_last`, validation chooses no epoch, unless the schedule goes by it."""
        self._keeps_last = keeps_last and not schedule.undoes_bad_epochs
        self._starts_trained = starts_trained
        self._learner, self._batches, self._schedule = learner, batches, schedule
        self._validate, self._checkpoint, self._title = validate, checkpoint, title
        self._network, self._backend = learner.network, learner.network.backend
        self._best: dict[str, Matrix] = {}
        self.position = Position(stage)

    def restore(self, saved: Saved) -> None:
        self.position = from_json(Position, saved.state["position"])
        self._schedule = type(self._schedule)(**saved.state["schedule"])
        self._network.load(_under("weights.", saved.arrays))
        self._best = _under("best.", saved.arrays)
        for name, array in self._learner.state().items():
            self._backend.write(array, saved.arrays[f"learner.{name}"])

    def run(self) -> Position:
        """Train, and leave the network at its best epoch by validation, or else at its last."""
        position = self.position
        if self._validate and position.best_score is None:
            position.first_score = position.best_score = self._validate()
            self._best = self._network.weights()
            log.info("untrained: validation %.2f%%", position.best_score)
        while position.epoch < self._schedule.epochs and not self._schedule.stopped:
            self._run_epoch()
            self._save_if_due()
        if self._best:
            self._network.load(self._best)
        return position

    def _run_epoch(self) -> None:
        position, started = self.position, time.monotonic()
        blocks = self._batches.plan(position.epoch)
        ends = np.cumsum([block.steps for block in blocks])
        steps, title = int(ends[-1]), f"{self._title}epoch {position.epoch + 1}"
        rates = self._schedule.rates(position.epoch + (np.arange(steps) + 0.5) / steps)
        with progress(title, sum(block.steps for block in blocks[position.block :]), "steps") as advance:
            for block in blocks[position.block :]:
                self._batches.load(block, self._following(blocks, block))
                self._run_block(block, rates[ends[block.number] - block.steps : ends[block.number]], advance)
                if position.block < len(blocks):
                    self._save_if_due()
        loss = position.epoch_loss / (steps * self._batches.batch_size)
        position.epoch += 1
        position.block = 0
        position.epoch_loss = 0.0
        score = self._validate() if self._validate else None
        position.epochs += (Epoch(float(rates.mean()), loss, score),)
        verdict = self._review(score)
        seconds = time.monotonic() - started
        log.info(
            "%s: %s %.4f%s (rate %.3g, %.1f s)", title, self._learner.loss_name, loss, verdict, rates.mean(), seconds
        )

    def _following(self, blocks: list[Block], block: Block) -> Block | None:
        if block is not blocks[-1]:
            return blocks[block.number + 1]
        return None if block.epoch + 1 == self._schedule.epochs else self._batches.plan(block.epoch + 1)[0]

    def _run_block(self, block: Block, rates: np.ndarray, advance: Callable[[int], object]) -> None:
        position, batches = self.position, self._batches
        clock = make_clock(self._backend, rates, position.steps, batches.seed + position.stage)

        def step() -> None:
            self._learner.step(*batches.draw(clock), clock)

        self._backend.repeat(step, block.steps, clock, advance)
        loss = self._learner.take_loss()
        mean_loss = loss / (block.steps * batches.batch_size)
        if not mean_loss < DIVERGED_LOSS:
            outcome = f"grew to {mean_loss:.3g}" if math.isfinite(mean_loss) else "is no longer finite"
            raise TrainingError(
                f"training diverged in {self._title}epoch {position.epoch + 1}: "
                f"the {self._learner.loss_name} {outcome}; lower the learning rate"
            )
        position.block += 1
        position.steps += block.steps
        position.epoch_loss += loss

    def _review(self, score: float | None) -> str:
        """Keep the epoch if it is the best so far, and return the words for the log."""
        position = self.position
        if score is None or position.best_score is None:
            position.best_epoch = position.epoch
            return ""
        gain = score - position.best_score
        verdict = f", validation {score:.2f}%"
        self._schedule.review(gain)
        # On a few clips, random weights can score better by luck than any epoch does.
        is_first_learned = not (position.best_epoch or self._starts_trained or self._schedule.undoes_bad_epochs)
        if gain >= 0 or is_first_learned or self._keeps_last:
            position.best_score, position.best_epoch, self._best = score, position.epoch, self._network.weights()
        elif self._schedule.undoes_bad_epochs:
            self._network.load(self._best)
            verdict += ", undone"
        return verdict

    def _save_if_due(self) -> None:
        if self._checkpoint and self._checkpoint.due:
            learner = {name: self._backend.download(array) for name, array in self._learner.state().items()}
            groups = {"weights": self._network.weights(), "best": self._best, "learner": learner}
            arrays = {f"{group}.{name}": values for group, named in groups.items() for name, values in named.items()}
            self._checkpoint.save({"position": asdict(self.position), "schedule": asdict(self._schedule)}, arrays)


def _under(prefix: str, arrays: Mapping[str, Matrix]) -> dict[str, Matrix]:
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}


def take_sum(backend: Backend, totals: Array) -> float:
    """Sum an accumulator and empty it."""
    with np.errstate(invalid="ignore"):
        total = float(backend.download(totals).sum(dtype=np.float64))
    backend.write(totals, np.zeros(totals.shape))
    return total
