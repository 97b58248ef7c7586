"""Small networks with random weights, and single steps on them."""

from dataclasses import dataclass

import numpy as np
import pytest

from aclib.nnet.heads.centroids import CentroidHead
from aclib.nnet.heads.softmax import SoftmaxHead
from aclib.nnet.layers.conv_block import ConvBlock
from aclib.nnet.layers.dense import Dense
from aclib.nnet.layers.global_pool import GlobalPool
from aclib.nnet.layout import Layout
from aclib.nnet.network import Network
from aclib.nnet.sound import ClipOptions
from aclib.nnet.training.architectures.architecture import hidden_layers
from aclib.nnet.training.trainer import make_clock

CLASSES = ("a", "b", "c")


@dataclass(frozen=True)
class Shape:
    """The networks that the oracles know how to compute."""

    hidden: tuple
    activation: str
    classes: tuple
    channels: tuple = ()
    clip_frames: int = 0
    embedding: int = 0
    centroid_loss: str | None = None
    centroids_only: bool = False
    peaks: bool = False
    silence: float | None = None
    log_offset: float | None = None

    def pools(self, width):
        sides = (min(width, self.clip_frames) >> depth for depth in range(len(self.channels)))
        return [2 if side > 1 and depth < len(self.channels) - self.peaks else 1 for depth, side in enumerate(sides)]

    def layout(self, width):
        layers = [
            ConvBlock.described(f"block{depth}", channels=channels, time_pool=pool, frequency_pool=pool)
            for depth, (channels, pool) in enumerate(zip(self.channels, self.pools(width), strict=True))
        ]
        layers += [GlobalPool.described("pool", peaks=self.peaks, dropout=self.peaks)] if self.channels else []
        layers += hidden_layers(self.hidden, self.activation)
        layers += [Dense.described("embedding", units=self.embedding)] if self.embedding else []
        if self.centroids_only:
            head = CentroidHead.described(metric=self.centroid_loss)
        else:
            head = SoftmaxHead.described(centroid_loss=self.centroid_loss) if self.classes else None
        clip = ClipOptions(self.clip_frames, self.log_offset, self.silence) if self.channels else None
        return Layout("cnn" if self.channels else "mlp", tuple(layers), head, self.classes, clip)


def bf16(backend):
    return backend.bytes_per_value == 2


def random_network(backend, width, shape, dropout=0.0, seed=0):
    """No weight is left at a special value, and some PReLU slopes are negative."""
    layout = shape if isinstance(shape, Layout) else shape.layout(width)
    network, random = Network(backend, width, layout, dropout), np.random.default_rng(seed)
    network.initialize(seed)
    weights = network.weights()
    for name, values in weights.items():
        if name.endswith(("variance", "gain", "scale")):
            values[...] = random.uniform(0.6, 1.5, values.shape)
        elif not name.endswith("weights"):
            values += 0.3 * random.normal(size=values.shape)
    network.load(weights)
    return network, {name: values.astype(float) for name, values in weights.items()}


def run_steps(learner, x, labels, rates):
    backend = learner.network.backend
    inputs, targets = backend.upload(x, fp32=False), backend.integers(np.asarray(labels, np.int32))
    clock = make_clock(backend, np.asarray(rates, float), 0, seed=0)
    backend.repeat(lambda: learner.step(inputs, targets, clock), len(rates), clock)


def relative_error(found, expected):
    return np.linalg.norm(np.subtract(found, expected)) / max(np.linalg.norm(expected), 1e-12)


def assert_gradients_follow(learner, loss):
    """After one step at rate 0. `loss(name, change)` is the oracle's, with that array changed."""
    network, backend = learner.network, learner.network.backend
    assert learner.take_loss() == pytest.approx(loss("input_mean", 0), rel=0.005 if bf16(backend) else 1e-4)
    random = np.random.default_rng(1)
    for layer_name, layer in network.layers.items():
        for name, parameter in layer.parameters.items():
            gradient, full_name = backend.download(parameter.gradient), f"{layer_name}.{name}"
            directions = random.normal(size=(6, *gradient.shape))
            numeric = [(loss(full_name, 1e-7 * d) - loss(full_name, -1e-7 * d)) / 2e-7 for d in directions]
            analytic = [(gradient * d).sum() for d in directions]
            # In bf16 the gradients are rounded too, by up to 0.4% in each layer.
            tolerance, slack = (0.02, 0.01) if bf16(backend) else (2e-3, 1e-4)
            assert relative_error(analytic, numeric) < tolerance or np.allclose(analytic, numeric, 0, slack), full_name
