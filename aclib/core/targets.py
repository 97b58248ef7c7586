"""Targets: what is known about a stretch of a recording, for every class."""

from dataclasses import dataclass

from aclib.core.events import Event

BACKGROUND = "background"  # the label of audio that holds none of the classes


def is_background(label: str) -> bool:
    return label.casefold() == BACKGROUND


@dataclass(frozen=True)
class Targets:
    """A class is absent wherever none of the three fields says otherwise. Times count from the recording's start."""

    events: tuple[Event, ...] = ()  # present from here to there
    tags: tuple[str, ...] = ()  # present somewhere
    unexamined: tuple[Event, ...] = ()  # nobody knows whether the class is present there

    @classmethod
    def of_label(cls, label: str) -> "Targets":
        """The simplest case: one label for a whole clip."""
        return cls() if is_background(label) else cls(tags=(label,))

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes that are present, in sorted order."""
        return tuple(sorted({*self.tags, *(event.label for event in self.events)}))
