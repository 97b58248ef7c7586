"""Small networks with random weights, and single steps on them."""

import numpy as np

from aclib.nnet.network import Network
from aclib.nnet.trainer import make_clock

CLASSES = ("a", "b", "c")


def bf16(backend):
    return backend.bytes_per_value == 2


def random_network(backend, width, shape, dropout=0.0, seed=0):
    """No weight is left at a special value, and some PReLU slopes are negative."""
    network, random = Network(backend, width, shape, dropout), np.random.default_rng(seed)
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
