"""Models at work: which of their steps an input still needs, and running those."""

from collections.abc import Iterable, Sequence
from importlib import import_module

from aclib.backend.base import Backend
from aclib.core.errors import AclibError, concerning
from aclib.features.frontend import FrontEnd
from aclib.io.model import Model
from aclib.io.records import AUDIO_WIDTH, Header, StepRecord
from aclib.steps.step import Step

# Kind to module and class; a module is imported only when a model or stage needs it.
PLAIN_STEPS = {
    "mfcc": ("aclib.features.mfcc", "Mfcc"),
    "logmel": ("aclib.features.logmel", "LogMel"),
    "deltas": ("aclib.features.deltas", "Deltas"),
    "normalize": ("aclib.features.normalize", "NormalizeUtterance"),
    "normalize-level": ("aclib.features.level", "NormalizeLevel"),
    "splice-dct": ("aclib.features.splice", "SpliceDct"),
    "pool-stats": ("aclib.features.pooling", "PoolStats"),
    "sparse-splice": ("aclib.features.splice", "SparseSplice"),
}
TRAINED_STEPS = {
    "rbm": ("aclib.nnet.steps", "NetworkStep"),
    "mlp": ("aclib.nnet.steps", "NetworkStep"),
    "cnn": ("aclib.nnet.steps", "NetworkStep"),
    "gmm": ("aclib.gmm.steps", "LikelihoodRatios"),
}


def build_steps(records: Iterable[StepRecord], backend: Backend | None = None) -> list[Step]:
    steps = []
    for record in records:
        if record.kind not in PLAIN_STEPS | TRAINED_STEPS:
            raise AclibError(f"this aclib does not know the step {record.kind!r}; upgrade aclib")
        module, name = (PLAIN_STEPS | TRAINED_STEPS)[record.kind]
        arguments = (record, backend) if record.kind in TRAINED_STEPS else (record,)
        try:
            steps.append(getattr(import_module(module), name)(*arguments))
        except (KeyError, TypeError, ValueError) as error:
            raise AclibError(f"damaged: the {record.kind} step is incomplete ({error})") from None
    return steps


def missing_steps(
    header: Header, name: str, model: Model, trust_features: bool = False
) -> tuple[Header, tuple[StepRecord, ...]]:
    """The model's steps that features with this header have yet to go through, the last one included.

    Also gives the header to carry on: trusted features take over the model's earlier steps, and with them
    its record of what it was trained on.
    """
    try:
        done = _matching_steps(header, model)
    except AclibError as difference:
        if not trust_features:
            advice = "; extract-feats --like MODEL makes features that do" if model.takes_audio else ""
            raise AclibError(f"{name} does not suit {model.path}: {difference}{advice}") from None
        with concerning(f"{name} does not suit {model.path}"):
            done = _steps_implied_by_width(header.width, model.steps)
        header = Header(header.width, header.frame_shift, header.columns, model.steps[:done])
    return header, model.steps[done:]


def _matching_steps(header: Header, model: Model) -> int:
    from_audio = bool(header.steps) and header.steps[0].input_width == AUDIO_WIDTH
    if model.takes_audio and not from_audio:
        raise AclibError(
            "these are outside features, with no record of how they were made; "
            "give --trust-features if they were made as the model's were"
        )
    if from_audio and not model.takes_audio:
        raise AclibError(
            "the model was trained on outside features, and these came from extract-feats; "
            "give --trust-features if they are the same"
        )
    for number, (made, wanted) in enumerate(zip(header.steps, model.steps, strict=False), 1):
        if made.kind != wanted.kind:
            raise AclibError(f"step {number} of the features is {made.kind}, but the model's is {wanted.kind}")
        if made.options.get("digest") != wanted.options.get("digest"):
            raise AclibError(f"the features came from another {made.kind} model than the one it was trained on")
        if names := [n for n in made.options | wanted.options if made.options.get(n) != wanted.options.get(n)]:
            found, needed = (", ".join(f"{n}={step.options.get(n)}" for n in names) for step in (made, wanted))
            raise AclibError(f"the features' {made.kind} step has {found}, but the model's has {needed}")
    if len(header.steps) >= len(model.steps):
        raise AclibError("the features have been through this model already")
    if header.width != (wanted_width := model.steps[len(header.steps)].input_width):
        raise AclibError(f"the features have {header.width} values per frame, but the model takes {wanted_width}")
    return len(header.steps)


def _steps_implied_by_width(width: int, steps: Sequence[StepRecord]) -> int:
    entries = [number for number, step in enumerate(steps) if step.input_width == width]
    if not entries:
        widths = " or ".join(map(str, dict.fromkeys(step.input_width for step in steps if step.input_width)))
        raise AclibError(f"the features have {width} values per frame, but the model takes {widths}")
    # Normalising twice changes nothing, so a normalising step makes no doubt.
    if any(step.kind != "normalize" for step in steps[entries[0] : entries[-1]]):
        raise AclibError(f"several of the model's steps take {width} values, so the features fit in several places")
    return entries[0]


def front_end_of(model: Model) -> FrontEnd:
    with concerning(model.path):
        if not model.takes_audio:
            raise AclibError("it was trained on outside features, so it cannot take audio; use nnet-forward")
        (front_end,) = build_steps(model.steps[:1])
    assert isinstance(front_end, FrontEnd)
    return front_end


def check_has_classes(model: Model) -> None:
    if not model.last.options.get("classes"):
        raise AclibError(
            f"{model.path}: this {model.last.kind} model has no classes; it only starts the training of one"
        )
