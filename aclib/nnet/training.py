"""Supervised training, from labelled features to a network step."""

from dataclasses import asdict, replace

import numpy as np

from aclib.backend.base import Backend
from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.corpus.selection import Selection
from aclib.features.logmel import log_offset_of
from aclib.features.normalize import mean_and_scale
from aclib.io.checkpoint import Checkpoint
from aclib.io.records import StepRecord
from aclib.nnet.backprop import Backprop
from aclib.nnet.batches import BatchSource
from aclib.nnet.clips import sound_of
from aclib.nnet.crops import CropSource
from aclib.nnet.familiarity import familiarity_arrays
from aclib.nnet.network import CLASS_ARRAYS, NORMALIZATION, Network
from aclib.nnet.optimizers import Adam, CentredSgd, Optimizer, Sgd
from aclib.nnet.options import Settings, TrainingOptions, resolve
from aclib.nnet.outcome import check_learned
from aclib.nnet.sample import Sample
from aclib.nnet.schedules import SCHEDULES
from aclib.nnet.steps import record_of
from aclib.nnet.trainer import Trainer
from aclib.nnet.validation import Validation
from aclib.steps import provenance
from aclib.steps.step import digest

VALIDATION_SHARE_OF_BUDGET = 0.2


def train_network(
    backend: Backend,
    train: Selection,
    valid: Selection | None,
    options: TrainingOptions,
    budget: int,
    init: StepRecord | None = None,
    checkpoint: Checkpoint | None = None,
) -> StepRecord:
    if len(train.classes) < 2:
        raise AclibError(f"training needs at least two classes, and the labels have only {train.classes[0]!r}")
    settings = resolve(options, train, init)
    if valid is None and settings.schedule == "newbob":
        raise AclibError("the newbob schedule needs validation data; give --valid or --schedule cosine")
    _announce(settings, train, valid)
    network = _starting_network(backend, train, settings, init)

    valid_budget = int(budget * VALIDATION_SHARE_OF_BUDGET) if valid else 0
    batches = _batch_source(network, train, settings, budget - valid_budget)
    validation = Validation(network, valid, budget - batches.bytes, by_recall=settings.balance) if valid else None
    optimizer = _optimizer(network, settings)
    learner = Backprop(network, optimizer, settings.batch_size, settings.centroid_weight, settings.label_smoothing)
    schedule = SCHEDULES[settings.schedule](settings.learning_rate, settings.max_epochs)
    trainer = Trainer(learner, batches, schedule, validation, checkpoint, starts_trained=_knows_classes(init, train))
    signature = train.signature(settings, budget, valid and valid.signature(), digest(network.weights()))
    if checkpoint and (saved := checkpoint.resume(signature)):
        trainer.restore(saved)
    position = trainer.run()
    sample = Sample(network, train)
    recall, clips = (
        (validation.mean_recall(), len(valid)) if validation and valid else (sample.mean_recall, sample.clips)
    )
    check_learned(position, recall, clips, batches.class_shares())
    log.info("keeping epoch %d", position.best_epoch)

    earlier = [init] if init else []
    history = {
        provenance.FITTED: provenance.as_history([*train.pairs, *provenance.pairs_in(earlier, provenance.FITTED)]),
        provenance.PRETRAINED: provenance.as_history(provenance.pairs_in(earlier, provenance.PRETRAINED)),
        provenance.HELD_OUT: provenance.as_history(valid.pairs if valid else []),
        "settings": {name: value for name, value in asdict(settings).items() if name != "shape"},
        "epochs": position.epochs,
        "best_epoch": position.best_epoch,
        "median_frames": train.median_frames,
    }
    record = record_of(network, history)
    return replace(record, arrays=record.arrays | familiarity_arrays(sample.embeddings_by_class))


def _starting_network(backend: Backend, train: Selection, settings: Settings, init: StepRecord | None) -> Network:
    network = Network(backend, train.header.width, settings.shape, settings.dropout)
    network.initialize(settings.seed)
    if init is None:
        # The bands of a spectrogram share one mean and scale, as a convolution's kernels are shared among them.
        is_image = network.blocks and log_offset_of(train.header) is not None
        heard = (sound_of(frames, settings.shape) for frames in train.matrices())
        matrices = (frames.reshape(-1, 1) if is_image else frames for frames in heard)
        moments = (np.resize(values, network.width) for values in mean_and_scale(matrices))
        network.load(dict(zip(NORMALIZATION, moments, strict=True)), partly=True)
    else:
        dropped = () if _knows_classes(init, train) else CLASS_ARRAYS
        network.load({name: values for name, values in init.arrays.items() if name not in dropped}, partly=True)
    return network


def _knows_classes(init: StepRecord | None, train: Selection) -> bool:
    return init is not None and tuple(init.options["classes"]) == train.classes


def _batch_source(network: Network, train: Selection, settings: Settings, budget: int) -> BatchSource:
    shared = (network, train, settings.batch_size, budget, settings.seed, settings.balance)
    return CropSource(*shared, settings.crops, settings.augment) if network.blocks else BatchSource(*shared)


def _optimizer(network: Network, settings: Settings) -> Optimizer:
    if settings.optimizer == "adam":
        return Adam(network.backend, network.layers, settings.weight_decay)
    kind = CentredSgd if settings.optimizer == "centred-sgd" else Sgd
    return kind(network.backend, network.layers, settings.weight_decay * settings.batch_size, settings.momentum)


def _announce(settings: Settings, train: Selection, valid: Selection | None) -> None:
    held = f"{len(valid)} more for validation" if valid else "none for validation, so the last epoch is kept"
    log.info("training on %d utterances of %d classes; %s", len(train), len(train.classes), held)
    log.info(
        "%s at rate %g, %s schedule, batches of %d, at most %d epochs%s",
        *(settings.optimizer, settings.learning_rate, settings.schedule, settings.batch_size, settings.max_epochs),
        "; classes are balanced, and epochs judged by mean recall" if settings.balance else "",
    )
