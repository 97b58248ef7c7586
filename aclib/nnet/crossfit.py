"""Outputs for the training data from networks that did not fit it, which is what a second network will meet later."""

from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np

from aclib.backend.base import Backend
from aclib.core.progress import log
from aclib.corpus.sampling import deal_sources
from aclib.corpus.selection import Selection
from aclib.io.records import StepRecord, Utterance
from aclib.nnet.options import TrainingOptions
from aclib.nnet.steps import NetworkStep
from aclib.nnet.training import train_network
from aclib.steps.chain import Chain


def cross_forward(
    backend: Backend, network: StepRecord, data: Selection, parts: int, budget: int
) -> Iterator[Utterance]:
    """Each part's outputs come from a copy of `network` trained on the rest; the keys of no part get its own."""
    options, pairs = _options_of(network), data.pairs
    part_of = deal_sources(pairs, parts, options.seed)
    numbers = np.array([part_of.get(source, -1) for source, _ in pairs])
    chains = {}
    for number in np.unique(numbers):
        copy = network
        if number >= 0:
            log.info("part %d of %d", number + 1, parts)
            fitted = train_network(backend, data.subset(numbers != number), None, options, budget)
            copy = replace(network, arrays=fitted.arrays)
        chains[number] = Chain([*data.pending.steps, NetworkStep(copy, backend)])
    for position, number in zip(data.positions, numbers, strict=True):
        yield chains[number].apply(data.archive.whole(position))


def _options_of(network: StepRecord) -> TrainingOptions:
    known = network.history["settings"] | network.options | {"max_epochs": network.history["best_epoch"]}
    if known["centroids_only"] or not known["centroid_loss"]:
        known["centroid_weight"] = None
    if known["schedule"] == "newbob":  # which needs validation data
        known["schedule"] = "cosine"
    return TrainingOptions(
        **{field.name: known[field.name] for field in fields(TrainingOptions) if field.name in known}
    )
