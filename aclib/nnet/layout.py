"""A network as data: all that a model needs beside its weights."""

from dataclasses import dataclass
from typing import Any

from aclib.core.errors import AclibError
from aclib.core.typed import Json
from aclib.nnet.sound import ClipOptions


@dataclass(frozen=True)
class Layout:
    architecture: str  # the preset that it came from, which also gives further training its defaults
    layers: tuple[Json, ...]
    head: Json | None  # a stack of RBMs has neither a head nor classes
    classes: tuple[str, ...]
    clip: ClipOptions | None = None  # for a network that pools over whole clips

    def __post_init__(self) -> None:
        if (self.head is None) != (not self.classes):
            raise AclibError("damaged: a network has both a head and classes, or neither")

    def option_of(self, prefix: str, option: str) -> tuple[Any, ...]:
        """Return one option of each layer whose name starts so, such as the `units` of the `hidden` layers."""
        return tuple(layer[option] for layer in self.layers if layer["name"].startswith(prefix))
