"""The universal background model, and the class models adapted from it."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, TrainingError
from aclib.core.progress import log, tracked
from aclib.core.typed import from_json, to_json
from aclib.corpus.selection import Selection
from aclib.corpus.session import Resources
from aclib.features.normalize import mean_and_scale
from aclib.gmm.frames import Frames
from aclib.gmm.mixture import Mixture
from aclib.gmm.step import GmmOptions
from aclib.io.checkpoint import Checkpoint
from aclib.io.records import StepRecord
from aclib.steps.history import History
from aclib.steps.provenance import as_sources
from aclib.steps.step import digest, saved_array

SEEDING_FRAMES_PER_COMPONENT = 100
CONVERGED_GAIN = 1e-3  # log-likelihood per frame


@dataclass(frozen=True)
class UbmOptions:
    components: int = 256
    passes: int = 20
    variance_floor: float = 0.01  # as a share of each value's variance over all frames
    seed: int = 0


@dataclass(frozen=True)
class AdaptationOptions:
    relevance: float = 16.0  # the frames at which a component moves halfway
    passes: int = 1
    means_only: bool = False


def train_ubm(
    resources: Resources, data: Selection, options: UbmOptions, checkpoint: Checkpoint | None = None
) -> StepRecord:
    mean, scale = mean_and_scale(data.matrices())
    normalization = {"input_mean": mean, "input_scale": scale}
    signature = data.signature(options, digest(normalization))
    if checkpoint:
        resources = replace(resources, budget=checkpoint.settle_budget(signature, resources.budget))
    frames = Frames(resources, data, mean, scale)
    if frames.count < options.components:
        raise AclibError(f"{frames.count} frames cannot train {options.components} components; give fewer")
    if saved := checkpoint and checkpoint.resume(signature):
        mixture = Mixture.from_arrays(saved.arrays, "ubm", options.components, data.header.width)
        likelihoods = saved.state["likelihoods"]
    else:
        mixture, likelihoods = _seeded(frames, options).rounded(), []
    while len(likelihoods) < options.passes and not _converged(likelihoods):
        statistics, likelihood = frames.statistics(mixture)
        mixture = mixture.maximized(statistics, options.variance_floor).rounded()
        likelihoods.append(likelihood)
        log.info("pass %d: log-likelihood %.4f per frame", len(likelihoods), likelihood)
        if checkpoint and checkpoint.due:
            checkpoint.save({"likelihoods": likelihoods}, mixture.arrays("ubm"))
    arrays = normalization | mixture.arrays("ubm")
    history = History(pretrained=as_sources(data.pairs), likelihoods=tuple(likelihoods))
    return _record("ubm", data, GmmOptions(options.components, options.variance_floor, digest(arrays)), arrays, history)


def adapt(resources: Resources, ubm: StepRecord, data: Selection, options: AdaptationOptions) -> StepRecord:
    """Later passes align frames with the adapted mixture; the prior is always the UBM."""
    if len(data.classes) < 2:
        raise AclibError(f"adaptation needs at least two classes, and the labels have only {data.classes[0]!r}")
    saved = from_json(GmmOptions, ubm.options)
    prior = Mixture.from_arrays(ubm.arrays, "ubm", saved.components, ubm.input_width)
    mean, scale = (saved_array(ubm.arrays, name, (ubm.input_width,)) for name in ("input_mean", "input_scale"))
    arrays = dict(ubm.arrays)
    for number in tracked(range(len(data.classes)), "adapting", len(data.classes), "classes"):
        frames = Frames(resources, data.subset(data.class_numbers == number), mean, scale)
        mixture = prior
        for _ in range(options.passes):
            statistics, _ = frames.statistics(mixture)
            mixture = prior.adapted(statistics, options.relevance, saved.variance_floor, options.means_only)
        arrays |= mixture.arrays(f"class{number}")
    history = History(
        pretrained=History.of(ubm).pretrained,
        fitted=as_sources(data.pairs),
        settings=asdict(options),
        median_frames=data.median_frames,
    )
    return _record("gmm", data, replace(saved, classes=data.classes, digest=digest(arrays)), arrays, history)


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


def _record(kind: str, data: Selection, options: GmmOptions, arrays: dict[str, Matrix], history: History) -> StepRecord:
    if not all(np.isfinite(values).all() for values in arrays.values()):
        raise TrainingError("EM diverged: the mixture is no longer finite; raise --variance-floor")
    history = replace(history, frame_shift=data.header.frame_shift)
    return StepRecord(kind, data.header.width, len(options.classes) or 1, to_json(options), arrays, history.saved())
