"""One pass of EM beside scikit-learn. The ratio is the peer's time over ours.

python benchmarks/em_pass.py [--device cpu|cuda]
"""

import argparse

import numpy as np
from sklearn.mixture import GaussianMixture
from timing import Work, race, show, show_heading

from aclib.backend import select_backend
from aclib.backend.base import Backend
from aclib.gmm.mixture import Mixture, Statistics

SIZES = ((100_000, 70, 256), (30_000, 42, 64))  # frames, values, components


def our_pass(backend: Backend, x: np.ndarray, mixture: Mixture) -> Work:
    frames = backend.upload(x)

    def work() -> Mixture:
        sums, _ = backend.mixtures.statistics(frames, backend.upload(mixture.coefficients()))
        return mixture.maximized(Statistics.from_sums(sums), 0.01)

    return work


def their_pass(x: np.ndarray, mixture: Mixture) -> Work:
    """The body of `fit`'s loop, without its input checks and closing E step."""
    model = GaussianMixture(len(mixture.weights), covariance_type="diag")
    start = (mixture.weights, mixture.means, mixture.variances, mixture.variances**-0.5)

    def work() -> None:
        model._set_parameters(tuple(values.astype(x.dtype) for values in start))
        model._m_step(x, model._e_step(x)[1])

    return work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    backend = select_backend(parser.parse_args().device, "fp32")
    show_heading(backend.description)
    for count, width, components in SIZES:
        x = np.random.default_rng(0).standard_normal((count, width), np.float32)
        mixture = Mixture(np.full(components, 1 / components), x[:components] / 3, np.ones((components, width)))
        contenders = {"aclib": our_pass(backend, x, mixture), "scikit-learn, fp32": their_pass(x, mixture)}
        show(f"{count} x {width}, {components}", race(contenders, rounds=7))


if __name__ == "__main__":
    main()
