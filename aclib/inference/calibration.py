"""Calibrating a model on the answers that models like it give for data that they never saw."""

from collections.abc import Sequence

from aclib.backend.base import Backend
from aclib.core.errors import AclibError
from aclib.inference.rules.rule import RULES, HeldOut, classifier_of, evidence_chain
from aclib.io.archive import Archive
from aclib.io.model import Model


def calibrate(model: Model, folds: Sequence[HeldOut], archive: Archive, backend: Backend) -> Model:
    model.check_has_classes()
    for fold in folds:
        if [step.name for step in fold.model.steps] != [step.name for step in model.steps]:
            raise AclibError(f"{fold.model.path} has other steps than {model.path}, so its answers say nothing of it")
    rule = RULES[classifier_of(evidence_chain(model.path, [model.last], backend)).decision_rule]
    return model.ending_in(rule.calibrated(model.last, folds, archive, backend))
