"""Which recordings a model has seen, so that none of them can pass as a test."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from aclib.core.targets import class_name
from aclib.io.records import StepRecord
from aclib.steps.history import History, Sources

ANY_CLASS = ""
Pair = tuple[str, str]  # source, class


def as_sources(pairs: Iterable[Pair]) -> Sources:
    sources = defaultdict(set)
    for source, label in pairs:
        sources[label].add(source)
    return {label: tuple(sorted(sources[label])) for label in sorted(sources)}


def as_pairs(sources: Sources) -> set[Pair]:
    return {(source, class_name(label)) for label, names in sources.items() for source in names}


def under_any_class(pairs: Iterable[Pair], confirmed: set[Pair]) -> set[Pair]:
    """Forget the class of each pair that the present labels do not confirm, for it may have been renamed since."""
    return {pair if pair in confirmed else (pair[0], ANY_CLASS) for pair in pairs}


def is_among(pairs: set[Pair], source: str, label: str) -> bool:
    return (source, label) in pairs or (source, ANY_CLASS) in pairs


class Seen:
    """The recordings behind a chain of steps.

    Official folds may share a source recording between different classes, so a key counts as seen by its source and
    class together. That holds only for the classes of the last training; under other names, the source decides alone.
    """

    def __init__(self, steps: Sequence[StepRecord]) -> None:
        histories = [History.of(step) for step in steps]
        class_lists = [step.options["classes"] for step in steps if step.options.get("classes")]
        classes = class_lists[-1] if class_lists else []
        latest = next((history.fitted for history in reversed(histories) if history.fitted), {})
        confirmed = as_pairs({label: latest[label] for label in classes if label in latest})
        self.fitted = set().union(*(as_pairs(history.fitted) for history in histories))
        self.held_out = set().union(*(as_pairs(history.held_out) for history in histories))
        pretrained = set().union(*(as_pairs(history.pretrained) for history in histories))
        self._trained = under_any_class(self.fitted | pretrained, confirmed)

    @property
    def sources(self) -> set[str]:
        """The recordings that any step was trained on."""
        return {source for source, _ in self._trained}

    def includes(self, source: str, label: str) -> bool:
        return is_among(self._trained, source, label)
