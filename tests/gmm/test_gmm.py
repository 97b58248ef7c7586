import json

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from aclib.corpus.labels import read_labels
from aclib.corpus.selection import Selection
from aclib.corpus.session import Resources
from aclib.gmm.frames import Frames
from aclib.gmm.mixture import Mixture
from aclib.gmm.step import LikelihoodRatios
from aclib.gmm.training import AdaptationOptions, UbmOptions, adapt, train_ubm
from aclib.io.archive import Archive
from aclib.io.model import read_model
from aclib.parallel.jobs import Jobs
from aclib.steps.chain import Chain
from tests.support.stages import blobs, load, refused, run, save, write_labels


def on(backend, budget=1 << 30):
    return Resources(lambda _: backend, Jobs(1), budget)


@pytest.fixture
def data(tmp_path):
    feats, labels = blobs(tmp_path, (8, 8, 1), frames=70, spread=1.5)
    return Selection.of(Archive(feats), Chain(), read_labels(labels))


def log_densities(mixture, x):
    return np.log(mixture.weights) + norm.logpdf(x[:, None], mixture.means, np.sqrt(mixture.variances)).sum(axis=2)


@pytest.mark.filterwarnings("ignore:Best performing")
@pytest.mark.parametrize("budget", [1 << 30, 20_000])
def test_em_agrees_with_scikit_learn_from_the_same_start(backend, data, budget):
    x = np.concatenate(list(data.matrices())).astype(float)
    mixture = Mixture(np.full(5, 0.2), x[::250], np.ones((5, 6)))
    start = {"weights_init": mixture.weights, "means_init": mixture.means, "precisions_init": 1 / mixture.variances}
    theirs = GaussianMixture(
        5, covariance_type="diag", max_iter=3, tol=0, reg_covar=0, init_params="random", **start
    ).fit(x)
    frames = Frames(on(backend, budget), data, np.zeros(6, np.float32), np.ones(6, np.float32))
    for _ in range(3):
        statistics, likelihood = frames.statistics(mixture)
        mixture = mixture.maximized(statistics, 1e-6)
    assert likelihood == pytest.approx(theirs.lower_bound_, abs=1e-4)
    for ours, expected in zip(
        vars(mixture).values(), (theirs.weights_, theirs.means_, theirs.covariances_), strict=True
    ):
        np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("means_only", [False, True])
def test_adaptation_and_likelihood_ratios_follow_their_definitions(backend, cpu, data, means_only):
    ubm = train_ubm(on(cpu), data, UbmOptions(components=3, passes=2))
    model = adapt(on(backend), ubm, data, AdaptationOptions(16, 1, means_only))
    raw = np.concatenate(list(data.subset(data.class_numbers == 2).matrices()))
    x, prior = (
        (raw - ubm.arrays["input_mean"]) * ubm.arrays["input_scale"],
        Mixture.from_arrays(ubm.arrays, "ubm", 3, 6),
    )
    shares = softmax(log_densities(prior, x), axis=1)
    counts = shares.sum(axis=0)[:, None]
    means = (shares.T @ x + 16 * prior.means) / (counts + 16)
    variances = (shares.T @ x**2 + 16 * (prior.variances + prior.means**2)) / (counts + 16) - means**2
    weights = counts[:, 0] + 16 * prior.weights
    expected = (
        Mixture(prior.weights, means, prior.variances)
        if means_only
        else Mixture(weights / weights.sum(), means, variances)
    )
    ratios = logsumexp(log_densities(expected, x), axis=1) - logsumexp(log_densities(prior, x), axis=1)
    np.testing.assert_allclose(LikelihoodRatios(model, backend).apply(raw)[:, 2], ratios, atol=1e-3)


def test_digital_silence_and_a_class_of_one_frame_stay_finite(tmp_path):
    matrices = {
        "quiet": np.full((300, 3), -15.9),
        "one": [[1, 2, 3]],
        "noise": np.random.default_rng(0).normal(size=(20, 3)),
    }
    feats, labels = save(tmp_path / "a.h5", matrices), write_labels(tmp_path / "labels", {key: key for key in matrices})
    run("gmm-ubm-train", "--components", 64, feats, tmp_path / "ubm.mdl")
    run("gmm-ubm-adapt", "--passes", 3, tmp_path / "ubm.mdl", feats, labels, tmp_path / "a.mdl")
    run("gmm-llr", tmp_path / "a.mdl", feats, tmp_path / "llr.h5")
    assert load(tmp_path / "llr.h5")["quiet"].argmax(axis=1).tolist() == [2] * 300
    assert read_model(tmp_path / "a.mdl").last.arrays["class2.variances"].min() >= 0.0099
    assert "fewer" in refused("gmm-ubm-train", "--components", 1000, feats, tmp_path / "big.mdl")


def test_a_gmm_scores_and_classifies_and_remembers_what_its_ubm_saw(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, test = corpus / "train/utt2label", corpus / "test/utt2label"
    run("append-deltas", corpus / "mfcc.h5", "deltas.h5")
    for name, keys in (("leaky", ()), ("fair", ("--keys", train))):
        run("gmm-ubm-train", "--components", 16, *keys, "deltas.h5", "ubm.mdl")
        run("gmm-ubm-adapt", "ubm.mdl", corpus / "mfcc.h5", train, f"{name}.mdl")
        run("gmm-llr", f"{name}.mdl", corpus / "mfcc.h5", f"{name}.h5")
    assert "--allow-seen" in refused("score", "leaky.h5", test)
    assert json.loads(run("score", "--json", "fair.h5", test).stdout)["clip_accuracy"] > 50
    assert run("classify", "fair.mdl", corpus / "sounds/engine/001.wav").stdout.split("\t")[1] == "engine"
    assert "no classes" in refused("classify", "ubm.mdl", corpus / "sounds/engine/001.wav")
