"""Whether features suit a model, and which of its steps they still need."""

import math
from collections.abc import Sequence

from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.io.model import Model
from aclib.io.records import AUDIO_WIDTH, DEFAULT_FRAME_SHIFT, Header, StepRecord
from aclib.steps.history import History

IDEMPOTENT_STEPS = ("normalize",)  # a second run changes nothing
FRAME_SHIFT_TOLERANCE = 0.005  # a shift in whole samples differs a little from the one that users type


def missing_steps(
    header: Header, name: str, model: Model, trust_features: bool = False
) -> tuple[Header, tuple[StepRecord, ...]]:
    """Return the header to carry on, and the model's steps that these features have yet to go through.

    Trusted features take over the model's earlier steps, and with them its record of what it was trained on.
    """
    with concerning(f"{name} does not suit {model.path}"):
        try:
            done = _matching_steps(header, model)
        except AclibError as difference:
            if not trust_features:
                advice = "; extract-feats --like MODEL makes features that do" if model.takes_audio else ""
                raise AclibError(f"{difference}{advice}") from None
            done = _steps_implied_by_width(header.width, model.steps)
        frame_shift = _checked_frame_shift(header.frame_shift, model, done, trust_features)
    return Header(header.width, frame_shift, header.columns, model.steps[:done]), model.steps[done:]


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
        if made.name != wanted.name:
            raise AclibError(f"step {number} of the features is {made.name}, but the model's is {wanted.name}")
        if made.options.get("digest") != wanted.options.get("digest"):
            raise AclibError(f"the features came from another {made.name} model than the one it was trained on")
        if names := [n for n in made.options | wanted.options if made.options.get(n) != wanted.options.get(n)]:
            found, needed = (", ".join(f"{n}={step.options.get(n)}" for n in names) for step in (made, wanted))
            raise AclibError(f"the features' {made.name} step has {found}, but the model's has {needed}")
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
    if any(step.kind not in IDEMPOTENT_STEPS for step in steps[entries[0] : entries[-1]]):
        raise AclibError(f"several of the model's steps take {width} values, so the features fit in several places")
    return entries[0]


def _checked_frame_shift(found: float, model: Model, done: int, trust_features: bool) -> float:
    """Return the frame shift of features that have been through `done` steps, if it is the model's."""
    recorded = History.of(model.last).frame_shift
    if recorded is None:
        return found
    wanted = recorded / math.prod(step.stride for step in model.steps[done:-1])
    if math.isclose(found, wanted, rel_tol=FRAME_SHIFT_TOLERANCE):
        return found
    difference = f"the frames are {1000 * found:g} ms apart, but the model's were {1000 * wanted:g} ms apart"
    # A Kaldi table states no frame shift and is given the default, so only its user can know.
    may_be_unstated = found == DEFAULT_FRAME_SHIFT or (wanted == DEFAULT_FRAME_SHIFT and not model.takes_audio)
    if not may_be_unstated:
        raise AclibError(difference)
    if not trust_features:
        raise AclibError(f"{difference}; give --trust-features if the 10 ms are only the default of a Kaldi table")
    log.warning("%s; trusting that the 10 ms are only the default of a table that states none", difference)
    return wanted if found == DEFAULT_FRAME_SHIFT else found
