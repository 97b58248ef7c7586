"""Targets: what is known about a stretch of a recording, for every class."""

from collections.abc import Iterable
from dataclasses import dataclass

from aclib.core.events import Event

BACKGROUND = "background"  # the label of audio that holds none of the classes


def is_background(label: str) -> bool:
    return label.casefold() == BACKGROUND


def class_name(label: str) -> str:
    """The class that a label means: itself, except that background has one spelling."""
    return BACKGROUND if is_background(label) else label


@dataclass(frozen=True)
class Targets:
    """A class is absent wherever none of the three fields says otherwise. Times count from the recording's start."""

    events: tuple[Event, ...] = ()  # present from here to there
    tags: tuple[str, ...] = ()  # present somewhere
    unexamined: tuple[Event, ...] = ()  # nobody knows whether the class is present there

    @classmethod
    def of_label(cls, label: str) -> "Targets":
        """The simplest case: one label for a whole clip."""
        return cls.of_labels([label])

    @classmethod
    def of_labels(cls, labels: Iterable[str]) -> "Targets":
        """Labels without times, each of which is present somewhere."""
        return cls(tags=tuple(sorted({label for label in labels if not is_background(label)})))

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes that are present, in sorted order."""
        return tuple(sorted({*self.tags, *(event.label for event in self.events)}))
