"""Training that starts from another network or a stack of RBMs."""

from dataclasses import replace

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.core.typed import Json
from aclib.io.records import StepRecord
from aclib.nnet.layout import Layout
from aclib.nnet.network import Network
from aclib.nnet.step import layout_of
from aclib.nnet.training.options import TrainingOptions
from aclib.steps.history import History
from aclib.steps.provenance import as_pairs, as_sources, under_any_class


def architecture_of(start: StepRecord) -> str:
    layout = layout_of(start)
    return layout.architecture if layout.classes else "mlp"


def inherited_layout(start: StepRecord, options: TrainingOptions, head: Json, classes: tuple[str, ...]) -> Layout:
    """Return the layers of `start` under a head for these classes. Options that would change the layers are refused."""
    layout = layout_of(start)
    if not layout.classes and options.hidden is not None:
        layout = replace(layout, layers=layout.layers[: len(options.hidden)])  # the lower part of a stack is a stack
    layout = replace(layout, architecture=architecture_of(start), head=head, classes=classes)
    own = {
        "arch": layout.architecture,
        "hidden": layout.option_of("hidden", "units"),
        "activation": next(iter(layout.option_of("hidden", "activation")), "relu"),
        "channels": layout.option_of("block", "channels"),
        "embedding": next(iter(layout.option_of("embedding", "units")), 0),
        "clip_frames": layout.clip.frames if layout.clip else 0,
    }
    for name, value in own.items():
        if getattr(options, name) not in (None, value):
            raise AclibError(f"--{name.replace('_', '-')} differs from that of the --init model, {value}")
    return layout


def knows_classes(start: StepRecord | None, classes: tuple[str, ...]) -> bool:
    return start is not None and layout_of(start).classes == classes


def inherited_weights(start: StepRecord, network: Network) -> dict[str, Matrix]:
    """Return the arrays of `start`, without its head's unless the classes are the same."""
    dropped = set() if knows_classes(start, network.layout.classes) else network.head_array_names()
    return {name: values for name, values in start.arrays.items() if name not in dropped}


def inherited_history(start: StepRecord, own: History) -> History:
    """Add the recordings that `start` has seen, and its rejection threshold, which is free of any scale."""
    earlier = History.of(start)
    own_pairs = as_pairs(own.fitted)
    if earlier.calibration:
        log.warning(
            "the --init model was calibrated: its least familiarity of %g is kept, but nothing else; "
            "run aclib calibrate on the new model",
            earlier.calibration.familiarity,
        )
    return replace(
        own,
        fitted=as_sources(own_pairs | under_any_class(as_pairs(earlier.fitted), confirmed=own_pairs)),
        pretrained=earlier.pretrained,
        calibration=earlier.calibration and replace(earlier.calibration, decisions=()),
    )
