import numpy as np
import pytest

from aclib.nnet.heads.head import LossSettings
from aclib.nnet.training.backprop import Backprop
from aclib.nnet.training.optimizers import Sgd
from tests.support import oracles
from tests.support.networks import (
    CLASSES,
    Shape,
    assert_gradients_follow,
    bf16,
    random_network,
    run_steps,
)

SHAPES = {
    "no hidden layer": Shape((), "relu", CLASSES),
    "sigmoid": Shape((70, 9), "sigmoid", CLASSES),
    "relu": Shape((33, 17, 8), "relu", CLASSES),
    "l2 regulariser": Shape((12,), "relu", CLASSES, centroid_loss="l2"),
    "inner regulariser": Shape((12,), "sigmoid", CLASSES, centroid_loss="inner"),
    "centre loss": Shape((12,), "relu", CLASSES, embedding=2, centroid_loss="centre"),
    "l2 only": Shape((12,), "relu", CLASSES, centroid_loss="l2", centroids_only=True),
    "inner only": Shape((12,), "relu", CLASSES, centroid_loss="inner", centroids_only=True),
    "one block": Shape((), "relu", CLASSES, channels=(16,), clip_frames=9),
    "two blocks": Shape((), "relu", CLASSES, channels=(8, 24), clip_frames=23, centroid_loss="l2"),
    "blocks past pooling": Shape((6,), "relu", CLASSES, channels=(8, 8, 16, 8), clip_frames=7, embedding=4),
    "first block unpooled": Shape((), "relu", CLASSES, channels=(8, 8), clip_frames=1),
}
WIDTH, BATCH = 13, 5


def check_gradients(shape, network, weights, x, dropout=0.0, smoothing=0.0):
    backend, labels = network.backend, np.arange(len(x)) % 3
    weight = 1.0 if shape.centroids_only else 0.7
    learner = Backprop(network, Sgd(backend, network.layers), len(x), LossSettings(weight, smoothing))
    run_steps(learner, x, labels, [0.0])
    hidden = [network.body[f"hidden{number}"] for number in range(len(shape.hidden))]
    dropped = [network.head.output.x] if shape.peaks else [layer.y for layer in hidden]
    stored = oracles.Bf16() if bf16(backend) else oracles.unrounded
    masks = dropout and [(backend.download(y) != 0) / (1 - dropout) for y in dropped]

    def loss(name, change):
        return oracles.loss(
            shape, weights | {name: weights[name] + change}, x, labels, weight, masks, smoothing, stored
        )

    assert_gradients_follow(learner, loss)


@pytest.mark.parametrize("name", SHAPES)
def test_gradients_match_finite_differences(backend, name):
    shape = SHAPES[name]
    size = (BATCH, shape.clip_frames, WIDTH, 1) if shape.channels else (BATCH, WIDTH)
    x = np.random.default_rng(2).normal(0.5, 1, size).astype(np.float32)
    check_gradients(shape, *random_network(backend, WIDTH, shape), x)


@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
def test_gradients_with_dropout(backend, activation):
    x = np.random.default_rng(2).normal(size=(300, WIDTH)).astype(np.float32)
    shape = Shape((20, 11), activation, CLASSES)
    check_gradients(shape, *random_network(backend, WIDTH, shape, dropout=0.4), x, dropout=0.4)


def test_gradients_with_peaks_dropout_and_label_smoothing(backend):
    shape = Shape((), "relu", CLASSES, channels=(8, 8, 40), clip_frames=17, peaks=True)
    x = np.random.default_rng(2).normal(size=(BATCH, 17, WIDTH, 1)).astype(np.float32)
    network, weights = random_network(backend, WIDTH, shape, dropout=0.3)
    check_gradients(shape, network, weights, x, dropout=0.3, smoothing=0.2)
    assert 0.2 < np.mean(backend.download(network.head.output.x) == 0) < 0.4


@pytest.mark.parametrize("rows_per_thread", [1, 1000])
def test_dense_gradients_with_threads_on_rows_or_columns(cpu, monkeypatch, rows_per_thread):
    monkeypatch.setattr("aclib.backend.cpu.workers.LEAST_WORK_PER_THREAD", 1)
    monkeypatch.setattr("aclib.backend.cpu.dense.ROWS_PER_THREAD", rows_per_thread)
    x = np.random.default_rng(2).normal(size=(50, WIDTH)).astype(np.float32)
    shape = Shape((70, 40), "sigmoid", CLASSES)
    check_gradients(shape, *random_network(cpu, WIDTH, shape), x)


@pytest.mark.parametrize("side", [4, 6])
def test_gradients_across_threads_and_groups_of_tiles(cpu, monkeypatch, side):
    monkeypatch.setattr("aclib.backend.cpu.blocks._cheapest_side", lambda x: side)
    monkeypatch.setattr("aclib.backend.cpu.workers.LEAST_WORK_PER_THREAD", 1)
    monkeypatch.setattr("aclib.backend.cpu.blocks.TILES_AT_ONCE", 4)
    shape = Shape((40,), "relu", CLASSES, channels=(8, 16, 8, 8, 8), clip_frames=37)
    x = np.random.default_rng(2).normal(size=(BATCH, 37, 21, 1)).astype(np.float32)
    check_gradients(shape, *random_network(cpu, 21, shape), x)
