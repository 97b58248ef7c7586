"""Supervised training, from labelled features to a network step."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial

import numpy as np

from aclib.backend.base import Backend
from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.corpus.selection import Selection
from aclib.corpus.session import Session, SessionOptions, open_session
from aclib.features.normalize import mean_and_scale
from aclib.io.checkpoint import Checkpoint
from aclib.io.model import Model, read_model
from aclib.io.records import StepRecord
from aclib.nnet.heads.head import LossSettings
from aclib.nnet.layout import Layout
from aclib.nnet.network import NORMALIZATION, Network
from aclib.nnet.step import NetworkStep, record_of
from aclib.nnet.training import fine_tuning
from aclib.nnet.training.architectures.architecture import Architecture
from aclib.nnet.training.architectures.registry import ARCHITECTURES
from aclib.nnet.training.backprop import Backprop
from aclib.nnet.training.holdout import check_apart, hold_out
from aclib.nnet.training.optimizers import optimizer_for
from aclib.nnet.training.options import Settings, TrainingOptions
from aclib.nnet.training.outcome import Outcome
from aclib.nnet.training.schedules import SCHEDULES
from aclib.nnet.training.trainer import Trainer
from aclib.nnet.training.validation import Validation
from aclib.steps.history import History
from aclib.steps.provenance import as_sources
from aclib.steps.step import digest

VALIDATION_SHARE_OF_BUDGET = 0.2
NO_VALIDATION = "none"


def train_model(
    feats: str,
    labels: str,
    model_path: str,
    options: TrainingOptions,
    session_options: SessionOptions,
    valid: str | None = None,
    init: str | None = None,
    calibrate: Callable[[Model, Selection, Backend], Model] | None = None,
) -> None:
    """Do all that nnet-train does. `calibrate` gets the trained model with its validation data, if there is any."""
    start_model = read_model(init, [NetworkStep.kind]) if init else None
    start = start_model.last if start_model else None
    with concerning(init) if init else nullcontext():
        architecture = architecture_for(options, start)
    with open_session(feats, model_path, session_options, start_model, architecture.input_steps) as session:
        train, held_out = select_data(session, architecture, labels, valid, start)
        budget = session.resources.budget
        record = train_network(session.backend, train, held_out, architecture, budget, start, session.checkpoint)
        if calibrate and held_out:
            record = calibrate(Model(model_path, (*session.earlier, record)), held_out, session.backend).last
        session.finish(record)


def architecture_for(options: TrainingOptions, start: StepRecord | None = None) -> Architecture:
    return ARCHITECTURES[fine_tuning.architecture_of(start) if start else options.arch or "mlp"](options)


def select_data(
    session: Session, architecture: Architecture, labels: str, valid: str | None, start: StepRecord | None
) -> tuple[Selection, Selection | None]:
    """Return training and validation data. `valid` is more labels, `none`, or None to hold out some recordings."""
    earlier = [*session.earlier, start] if start else session.earlier
    train = architecture.select(session, labels)
    if valid is None:
        return hold_out(train, earlier, architecture.options.seed)
    if valid == NO_VALIDATION:
        return train, None
    held_out = architecture.select(session, valid, train.classes)
    with concerning(valid):
        check_apart(train, held_out, earlier)
    return train, held_out


def train_network(
    backend: Backend,
    train: Selection,
    valid: Selection | None,
    architecture: Architecture,
    budget: int,
    start: StepRecord | None = None,
    checkpoint: Checkpoint | None = None,
) -> StepRecord:
    """Let the architecture choose the layers and the settings for this data, and train."""
    architecture.check_classes(train)
    if start:
        layout = fine_tuning.inherited_layout(start, architecture.options, architecture.head(), train.classes)
    else:
        layout = architecture.layout(train)
    settings = architecture.settings(train, layout)
    return fit(backend, train, valid, architecture, layout, settings, budget, start, checkpoint)


def fit(
    backend: Backend,
    train: Selection,
    valid: Selection | None,
    architecture: Architecture,
    layout: Layout,
    settings: Settings,
    budget: int,
    start: StepRecord | None = None,
    checkpoint: Checkpoint | None = None,
) -> StepRecord:
    if valid is None and settings.schedule == "newbob":
        raise AclibError("the newbob schedule needs validation data; give --valid or --schedule cosine")
    _announce(settings, train, valid)
    network = Network(backend, train.header.width, layout, settings.dropout)
    network.initialize(settings.seed)
    if start:
        network.load(fine_tuning.inherited_weights(start, network), partly=True)
    else:
        moments = mean_and_scale(architecture.inputs_to_normalize(train, layout))
        network.load({n: np.resize(m, network.width) for n, m in zip(NORMALIZATION, moments, strict=True)}, partly=True)

    signature = train.signature(layout, settings, valid and valid.signature(), digest(network.weights()))
    if checkpoint:
        budget = checkpoint.settle_budget(signature, budget)
    valid_budget = int(budget * VALIDATION_SHARE_OF_BUDGET) if valid else 0
    batches = architecture.batches(network, train, settings, budget - valid_budget)
    validation = Validation(network, valid, budget - batches.bytes) if valid else None
    loss = LossSettings(settings.centroid_weight, settings.label_smoothing)
    trainer = Trainer(
        Backprop(network, optimizer_for(network, settings), settings.batch_size, loss),
        batches,
        SCHEDULES[settings.schedule](settings.learning_rate, settings.max_epochs),
        partial(validation.score, by_recall=settings.balance) if validation else None,
        checkpoint,
        starts_trained=fine_tuning.knows_classes(start, train.classes),
        keeps_last=architecture.keeps_last_epoch,
    )
    if checkpoint and (saved := checkpoint.resume(signature)):
        trainer.restore(saved)
    position = trainer.run()
    findings = architecture.conclude(Outcome(network, position, train, batches, validation))
    log.info("keeping epoch %d", position.best_epoch)

    history = History(
        fitted=as_sources(train.pairs),
        held_out=as_sources(valid.pairs if valid else []),
        settings=asdict(settings),
        epochs=position.epochs,
        best_epoch=position.best_epoch,
        median_frames=train.median_frames,
        event_seconds=findings.event_seconds,
        frame_shift=train.header.frame_shift,
    )
    return record_of(
        network, fine_tuning.inherited_history(start, history) if start else history, findings.familiarity_arrays
    )


def _announce(settings: Settings, train: Selection, valid: Selection | None) -> None:
    held = f"{len(valid)} more for validation" if valid else "none for validation, so the last epoch is kept"
    log.info("training on %d utterances of %d classes; %s", len(train), len(train.classes), held)
    log.info(
        "%s at rate %g, %s schedule, batches of %d, at most %d epochs%s",
        *(settings.optimizer, settings.learning_rate, settings.schedule, settings.batch_size, settings.max_epochs),
        "; classes are balanced, and epochs judged by mean recall" if settings.balance else "",
    )
