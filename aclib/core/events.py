"""The event: a labelled stretch of time, whether a person marked it or a model found it."""

from dataclasses import dataclass

Seconds = float


@dataclass(frozen=True, order=True)
class Event:
    onset: Seconds
    offset: Seconds
    label: str
    probability: float = 1.0  # of a detection, the highest within it
