"""Outputs for the training data from networks that did not fit it, which is what a second network will meet later."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aclib.backend.base import Backend
from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.core.typed import from_json
from aclib.corpus.labels import read_labels
from aclib.corpus.sampling import deal_sources
from aclib.corpus.selection import Selection
from aclib.io.archive import Archive
from aclib.io.model import Model
from aclib.io.records import StepRecord, Utterance
from aclib.io.tables import write_table
from aclib.nnet.step import NetworkStep, layout_of
from aclib.nnet.training.options import Settings, TrainingOptions
from aclib.nnet.training.supervised import architecture_for, fit
from aclib.steps.chain import Chain
from aclib.steps.history import History
from aclib.steps.matching import missing_steps
from aclib.steps.registry import build_steps

NO_PART = -1


def cross_forward(
    backend: Backend, model: Model, archive: Archive, labels: str, target: str, parts: int, budget: int
) -> None:
    """Write the model's output for its training data, each part from a copy of it that was trained on the rest."""
    _, missing = missing_steps(archive.header, archive.path, model)
    with concerning(model.path):
        steps = build_steps(missing, backend)
    truth = read_labels(labels)
    with concerning(labels):
        data = Selection.of(archive, Chain(steps[:-1]), truth)
        if data.classes != model.classes:
            raise AclibError(f"its classes are not those of {model.path}")
    write_table(target, Chain(steps).header(archive.header), _outputs(backend, model.last, data, parts, budget))


def _outputs(backend: Backend, network: StepRecord, data: Selection, parts: int, budget: int) -> Iterator[Utterance]:
    """The keys that no part can spare go through the network itself."""
    settings = _settings_of(network)
    architecture = architecture_for(TrainingOptions(), network)
    part_of = deal_sources(data.pairs, parts, settings.seed)
    numbers = np.array([part_of.get(source, NO_PART) for source in data.sources])
    chains = {}
    for number in np.unique(numbers):
        copy = network
        if number != NO_PART:
            log.info("part %d of %d", number + 1, parts)
            fitted = fit(
                backend, data.subset(numbers != number), None, architecture, layout_of(network), settings, budget
            )
            copy = replace(network, arrays=fitted.arrays)
        chains[number] = Chain([*data.pending.steps, NetworkStep(copy, backend)])
    for position, number in zip(data.positions, numbers, strict=True):
        yield chains[number].apply(data.archive.whole(position))


def _settings_of(network: StepRecord) -> Settings:
    history = History.of(network)
    settings = from_json(Settings, history.settings)
    schedule = "cosine" if settings.schedule == "newbob" else settings.schedule  # newbob needs validation data
    return replace(settings, schedule=schedule, max_epochs=history.best_epoch)
