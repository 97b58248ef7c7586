import numpy as np
import pytest
from scipy.special import expit

from aclib.backend import select_backend
from aclib.backend.cuda.backend import CudaBackend
from aclib.backend.cuda.probe import GpuUnavailableError, check_arithmetic
from aclib.backend.ops.dense import Activation
from aclib.core.errors import AclibError
from aclib.nnet.heads.head import LossSettings
from aclib.nnet.training.backprop import Backprop
from aclib.nnet.training.optimizers import Adam, CentredSgd, Sgd
from aclib.nnet.training.rbm import ContrastiveDivergence
from aclib.nnet.training.trainer import make_clock
from tests.support import oracles
from tests.support.networks import CLASSES, Shape, bf16, random_network, relative_error, run_steps

RANDOM = np.random.default_rng(0)
X, LABELS = RANDOM.normal(size=(40, 35)).astype(np.float32), np.arange(40) % 3
RATES = [0.02, 0.01, 0.03]


def test_the_probe_accepts_every_backend(backend):
    assert check_arithmetic(backend) is None


def test_the_probe_catches_a_wrong_answer(emulated_driver):
    driver = emulated_driver()
    driver.gemm = lambda *arguments: None
    with pytest.raises(GpuUnavailableError, match="wrong answer"):
        check_arithmetic(CudaBackend(driver))


def test_the_best_class_is_the_first_maximum_of_finite_logits(backend):
    logits = np.random.default_rng(0).integers(-40, -10, size=(20, 70)).astype(np.float32)
    expected, out = logits.argmax(axis=1), backend.zeros(25, fp32=True)
    logits[[1, 2, 3], [69, 0, 33]], expected[1:4] = (np.nan, np.inf, -np.inf), -1
    backend.losses.best_classes(backend.upload(logits), out[3:23])
    assert backend.download(out).tolist() == [0, 0, 0, *expected, 0, 0]


def test_a_card_without_bf16_computes_in_fp32(emulated_driver):
    assert CudaBackend(emulated_driver(has_bf16=False)).description.endswith("fp32)")
    with pytest.raises(AclibError, match="no bf16"):
        CudaBackend(emulated_driver(has_bf16=False), "bf16")


def test_without_cupy_auto_takes_the_cpu_and_cuda_says_what_to_install(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert select_backend("auto").description.startswith("cpu")
    with pytest.raises(AclibError, match=r"pip install '\.\[cuda12\]'"):
        select_backend("cuda")


def reference_update(kind, weights, bias, state, rate, number):
    """One step on a softmax layer, from the optimisers' definitions."""
    delta = np.exp(oracles.log_softmax(X @ weights.T + bias, axis=1)) - np.eye(3)[LABELS]
    steps = [delta.T @ X, delta.sum(axis=0)]
    if kind == "centred":
        steps[0] -= np.outer(steps[1], X.mean(axis=0))
        steps[1] -= steps[0] @ X.mean(axis=0)
    if kind == "adam":
        for i, gradient in enumerate(steps):
            state[i], state[i + 2] = 0.9 * state[i] + 0.1 * gradient, 0.999 * state[i + 2] + 0.001 * gradient**2
            steps[i] = state[i] / (1 - 0.9**number) / np.sqrt(state[i + 2] / (1 - 0.999**number))
    steps[0] = steps[0] + 0.3 * weights
    if kind == "momentum":
        state[:2] = steps = [0.5 * last + step for last, step in zip(state, steps, strict=False)]
    return weights - rate * steps[0], bias - rate * steps[1]


@pytest.mark.parametrize("kind", ["plain", "momentum", "centred", "adam"])
def test_optimisers_follow_their_definitions(backend, kind):
    network, start = random_network(backend, 35, Shape((), "relu", CLASSES))
    optimizer = {"centred": CentredSgd, "adam": Adam}.get(kind, Sgd)
    extra = {"momentum": 0.5} if kind == "momentum" else {}
    run_steps(Backprop(network, optimizer(backend, network.layers, 0.3, **extra), 40, LossSettings()), X, LABELS, RATES)
    expected, state = (start["output.weights"], start["output.bias"]), [0, 0, 0, 0]
    for number, rate in enumerate(RATES, 1):
        expected = reference_update(kind, *expected, state, rate, number)
    for name, values in zip(("output.weights", "output.bias"), expected, strict=True):
        error = relative_error(network.weights()[name] - start[name], values - start[name])
        assert error < (0.1 if bf16(backend) else 1e-4)


def test_random_draws_are_fair_and_the_same_everywhere(backend, cpu):
    def draws(backend):
        chances, out = backend.upload(np.tile([0, 0.25, 0.75, 1], (300, 10)), fp32=False), backend.zeros(300, 40)
        clock, dropped = make_clock(backend, np.ones(2), 0, seed=5), backend.zeros(300, 40)
        weights, ones = backend.zeros(40, 40), backend.upload(np.ones(40))

        def step():
            backend.dense.sample(chances, clock, out)
            backend.dense.affine_dropout(chances, weights, ones, Activation.RELU, 0.5, clock, 3, dropped)

        backend.repeat(step, 1, clock)
        first = backend.download(out)
        backend.repeat(step, 1, clock)
        return first, backend.download(out), backend.download(dropped)

    first, second, dropped = found = draws(backend)
    np.testing.assert_array_equal(found, draws(cpu))
    np.testing.assert_allclose(first.reshape(-1, 4).mean(axis=0), [0, 0.25, 0.75, 1], atol=0.025)
    assert np.mean(first[:, 1::4] == second[:, 1::4]) == pytest.approx(0.25**2 + 0.75**2, abs=0.03)
    assert set(dropped.ravel()) == {0, 2}
    assert dropped.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("depth", [0, 1])
def test_contrastive_divergence_follows_its_definition(backend, depth):
    network, start = random_network(backend, 35, Shape((20, 9), "sigmoid", ()))
    learner = ContrastiveDivergence(network, depth, momentum=0.5, decay=0.1)
    run_steps(learner, X, LABELS, [0.01])
    states = backend.download(learner._buffers.get("states", 40, (20, 9)[depth]))

    weights, bias = start[f"hidden{depth}.weights"], start[f"hidden{depth}.bias"]
    visible = expit(X @ start["hidden0.weights"].T + start["hidden0.bias"]) if depth else X
    hidden, rebuilt = expit(visible @ weights.T + bias), expit(states @ weights) if depth else states @ weights
    again = expit(rebuilt @ weights.T + bias)
    found, tolerance = network.weights(), 0.03 if bf16(backend) else 1e-4
    for change, expected in (
        (found[f"hidden{depth}.weights"] - weights, hidden.T @ visible - again.T @ rebuilt - 0.1 * 40 * weights),
        (found[f"hidden{depth}.bias"] - bias, (hidden - again).sum(axis=0)),
        (backend.download(learner.visible_bias.value), (visible - rebuilt).sum(axis=0)),
    ):
        assert relative_error(change, 0.01 * expected) < tolerance
    assert learner.take_loss() == pytest.approx(np.square(visible - rebuilt).mean(axis=1).sum(), rel=tolerance)


def test_centroids_and_batch_norm_keep_running_means(backend):
    shape = Shape((), "relu", CLASSES, channels=(8, 8), clip_frames=6, centroid_loss="l2")
    network, start = random_network(backend, 5, shape)
    images, labels = X[:4, :30].reshape(4, 6, 5, 1), np.array([0, 2, 2, 2])
    run_steps(Backprop(network, Sgd(backend, network.layers), 4, LossSettings()), images, labels, [0])
    found, tolerance = network.weights(), 0.02 if bf16(backend) else 1e-4

    embeddings, old = oracles.embed(shape, start, images, training=True), start["centroids"]
    moved = [c + 0.5 * (embeddings[labels == n] - c).sum(axis=0) / (1 + sum(labels == n)) for n, c in enumerate(old)]
    assert relative_error(found["centroids"], moved) < tolerance
    first = {name.removeprefix("block0."): values for name, values in start.items()}
    for block, x in enumerate([images, oracles.conv_block(images, first, True, 2)]):
        for name, moment in (("mean", x.mean((0, 1, 2))), ("variance", x.var((0, 1, 2), ddof=1))):
            expected = 0.9 * start[f"block{block}.running_{name}"] + 0.1 * moment
            assert relative_error(found[f"block{block}.running_{name}"], expected) < tolerance
