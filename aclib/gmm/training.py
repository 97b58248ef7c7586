"""The universal background model, and the class models adapted from it."""

from dataclasses import dataclass

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, TrainingError
from aclib.core.progress import log, tracked
from aclib.corpus.selection import Selection
from aclib.features.normalize import mean_and_scale
from aclib.gmm.frames import Frames, Resources
from aclib.gmm.mixture import Mixture
from aclib.io.checkpoint import Checkpoint
from aclib.io.records import StepRecord
from aclib.steps import provenance
from aclib.steps.step import digest

SEEDING_FRAMES_PER_COMPONENT = 100
CONVERGED_GAIN = 1e-3  # log-likelihood per frame


@dataclass(frozen=True)
class UbmOptions:
    components: int = 256
    passes: int = 20
    variance_floor: float = 0.01  # as a share of each value's variance over all frames
    seed: int = 0


def train_ubm(
    resources: Resources, data: Selection, options: UbmOptions, checkpoint: Checkpoint | None = None
) -> StepRecord:
    mean, scale = mean_and_scale(data.matrices())
    normalization = {"input_mean": mean, "input_scale": scale}
    frames = Frames(resources, data, mean, scale)
    if frames.count < options.components:
        raise AclibError(f"{frames.count} frames cannot train {options.components} components; give fewer")
    if saved := checkpoint and checkpoint.resume(data.signature(options, resources.budget, digest(normalization))):
        mixture, likelihoods = Mixture.from_arrays(saved.arrays, "ubm"), saved.state["likelihoods"]
    else:
        mixture, likelihoods = _seeded(frames, options).rounded(), []
    while len(likelihoods) < options.passes and not _converged(likelihoods):
        statistics, likelihood = frames.statistics(mixture)
        mixture = mixture.maximized(statistics, options.variance_floor).rounded()
        likelihoods.append(likelihood)
        log.info("pass %d: log-likelihood %.4f per frame", len(likelihoods), likelihood)
        if checkpoint and checkpoint.due:
            checkpoint.save({"likelihoods": likelihoods}, mixture.arrays("ubm"))
    history = {provenance.PRETRAINED: provenance.as_history(data.pairs), "likelihoods": likelihoods}
    settings = {"components": options.components, "variance_floor": options.variance_floor, "classes": []}
    return _record("ubm", data, 1, settings, normalization | mixture.arrays("ubm"), history)


def adapt(
    resources: Resources, ubm: StepRecord, data: Selection, relevance: float, passes: int, means_only: bool
) -> StepRecord:
    """Later passes align frames with the adapted mixture; the prior is always the UBM."""
    if len(data.classes) < 2:
        raise AclibError(f"adaptation needs at least two classes, and the labels have only {data.classes[0]!r}")
    prior, arrays = Mixture.from_arrays(ubm.arrays, "ubm"), dict(ubm.arrays)
    for number in tracked(range(len(data.classes)), "adapting", len(data.classes), "classes"):
        own = data.subset(data.targets == number)
        frames, mixture = Frames(resources, own, arrays["input_mean"], arrays["input_scale"]), prior
        for _ in range(passes):
            mixture = prior.adapted(frames.statistics(mixture)[0], relevance, ubm.options["variance_floor"], means_only)
        arrays |= mixture.arrays(f"class{number}")
    history = {
        provenance.PRETRAINED: ubm.history[provenance.PRETRAINED],
        provenance.FITTED: provenance.as_history(data.pairs),
        "settings": {"relevance": relevance, "passes": passes, "means_only": means_only},
        "median_frames": data.median_frames,
    }
    settings = ubm.options | {"classes": list(data.classes), "output": "log-likelihood-ratios"}
    return _record("gmm", data, len(data.classes), settings, arrays, history)


def _seeded(frames: Frames, options: UbmOptions) -> Mixture:
    """k-means++ centres, each with the variance of the sampled frames nearest to any centre."""
    from sklearn.cluster import kmeans_plusplus
    from sklearn.metrics import pairwise_distances_argmin

    random = np.random.default_rng(options.seed)
    sample = frames.sample(SEEDING_FRAMES_PER_COMPONENT * options.components, random)
    centres, _ = kmeans_plusplus(sample, options.components, random_state=options.seed)
    spread = np.square(sample - centres[pairwise_distances_argmin(sample, centres)]).mean(axis=0)
    variances = np.tile(np.maximum(spread, options.variance_floor), (options.components, 1))
    return Mixture(np.full(options.components, 1 / options.components), centres, variances)


def _converged(likelihoods: list[float]) -> bool:
    return len(likelihoods) > 1 and likelihoods[-1] - likelihoods[-2] < CONVERGED_GAIN


def _record(
    kind: str, data: Selection, width: int, settings: dict, arrays: dict[str, Matrix], history: dict
) -> StepRecord:
    if not all(np.isfinite(values).all() for values in arrays.values()):
        raise TrainingError("EM diverged: the mixture is no longer finite; raise --variance-floor")
    return StepRecord(kind, data.header.width, width, settings | {"digest": digest(arrays)}, arrays, history)
