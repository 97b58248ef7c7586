"""One pass of EM, and likelihoods by frame, beside scikit-learn."""

import numpy as np
from sklearn.mixture import GaussianMixture
from timing import OURS, Work, race, show

from aclib.backend.base import Backend
from aclib.gmm.mixture import Mixture, Statistics

SIZES = ((100_000, 70, 256), (30_000, 42, 64), (3000, 19, 11))  # frames, values, components


def our_pass(backend: Backend, x: np.ndarray, mixture: Mixture) -> Work:
    frames = backend.upload(x)

    def work() -> Mixture:
        sums, _ = backend.mixtures.statistics(frames, backend.upload(mixture.coefficients()))
        return mixture.maximized(Statistics.from_sums(sums), 0.01)

    return work


def their_model(mixture: Mixture) -> GaussianMixture:
    model = GaussianMixture(len(mixture.weights), covariance_type="diag")
    start = (mixture.weights, mixture.means, mixture.variances, mixture.variances**-0.5)
    model._set_parameters(tuple(values.astype(np.float32) for values in start))
    return model


def compare(backend: Backend, count: int, width: int, components: int) -> None:
    x = np.random.default_rng(0).standard_normal((count, width), np.float32)
    mixture = Mixture(np.full(components, 1 / components), x[:components] / 3, np.ones((components, width)))

    def their_pass() -> None:
        """The body of `fit`'s loop, without its input checks and closing E step."""
        model = their_model(mixture)
        model._m_step(x, model._e_step(x)[1])

    size = f"{count:,} x {width}, {components} Gaussians"
    product = count * components * (2 * width + 1) * backend.description.startswith("cpu")
    show(f"EM pass: {size}", race({OURS: our_pass(backend, x, mixture), "scikit-learn": their_pass}), 2 * product)
    frames, coefficients = backend.upload(x), backend.upload(mixture.coefficients())
    contenders = {
        OURS: lambda: backend.mixtures.log_likelihoods(frames, coefficients, 1),
        "scikit-learn": lambda: their_model(mixture).score_samples(x),
    }
    show(f"likelihoods: {size}", race(contenders), product)


def measure(backend: Backend) -> None:
    for size in SIZES:
        compare(backend, *size)
