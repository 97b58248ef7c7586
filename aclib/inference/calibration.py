"""Calibrating a model on the answers that models like it give for data that they never saw."""

from collections.abc import Sequence

from aclib.backend.base import Backend
from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.selection import Selection
from aclib.inference.options import Aim
from aclib.inference.rules.rule import RULES, DecisionRule, HeldOut, classifier_of, evidence_chain
from aclib.io.archive import Archive
from aclib.io.model import Model
from aclib.steps.provenance import Seen


def calibrate(model: Model, folds: Sequence[tuple[Model, str]], archive: Archive, backend: Backend, aim: Aim) -> Model:
    """Each fold is a model of the same system, and the path of labels that it was not trained on."""
    model.check_has_classes()
    rule, held_out = _rule_of(model, backend), []
    for other, labels_path in folds:
        if [step.name for step in other.steps] != [step.name for step in model.steps]:
            raise AclibError(f"{other.path} has other steps than {model.path}, so its answers say nothing of it")
        data = rule.select(archive, labels_path, other.classes)
        if (is_seen := data.with_any_pair(Seen(other.steps).includes)).any():
            raise AclibError(
                f"{other.path} was trained on the source recordings of {name_some(data.subset(is_seen).keys)}"
            )
        held_out.append(HeldOut(other, data))
    return model.ending_in(rule.calibrated(model.last, held_out, backend, aim))


def calibrate_on_validation(model: Model, valid: Selection, backend: Backend) -> Model:
    """Give a freshly trained detector its thresholds. Other models stay as they are."""
    rule = _rule_of(model, backend)
    if not rule.calibrates_on_validation:
        return model
    if valid.is_background.all():
        log.warning("the validation data holds none of the classes, so the model is not calibrated")
        return model
    return model.ending_in(rule.calibrated(model.last, [HeldOut(model, valid)], backend, Aim()))


def _rule_of(model: Model, backend: Backend) -> type[DecisionRule]:
    return RULES[classifier_of(evidence_chain(model.path, [model.last], backend)).decision_rule]
