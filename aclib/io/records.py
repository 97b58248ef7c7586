"""What archives, streams and models hold, apart from how it is stored."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from aclib.core import limits
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, name_some
from aclib.io.rows import LongRows, Rows, blocks_of

FORMAT_VERSION = 3
DEFAULT_FRAME_SHIFT = 0.01
AUDIO_WIDTH = 0


@dataclass(frozen=True, eq=False)
class StepRecord:
    """A saved step. Two steps are the same if their kinds and options are."""

    kind: str
    input_width: int  # AUDIO_WIDTH for a step that takes samples
    output_width: int
    options: dict[str, Any]
    arrays: dict[str, Matrix] = field(default_factory=dict)
    history: dict[str, Any] = field(default_factory=dict)  # how it was trained, and on what
    stride: int = 1  # input frames per output row

    @property
    def name(self) -> str:
        """What messages call the step: a network goes by its architecture."""
        return str(self.options.get("architecture", self.kind))

    def description(self) -> dict[str, Any]:
        """Everything but the arrays, ready for JSON."""
        return {name: value for name, value in vars(self).items() if name != "arrays"}

    @classmethod
    def from_description(cls, description: Any, arrays: dict[str, Matrix]) -> "StepRecord":
        types = {"kind": str, "input_width": int, "output_width": int, "options": dict, "history": dict}
        if not (isinstance(description, dict) and all(isinstance(description.get(n), t) for n, t in types.items())):
            raise AclibError("damaged: the description of a step is incomplete")
        stride = description.get("stride", 1)
        if type(stride) is not int or stride < 1:
            raise AclibError("damaged: the stride of a step is not a positive whole number")
        return cls(**{name: description[name] for name in types}, arrays=arrays, stride=stride)

    @property
    def class_columns(self) -> tuple[str, ...]:
        """The names of a trained step's output values: its classes, or none for embeddings."""
        return () if self.options.get("output") == "embeddings" else tuple(self.options["classes"])

    def with_options(self, **options: Any) -> "StepRecord":
        return replace(self, options=self.options | options)

    def tempered(self, temperature: float | None) -> "StepRecord":
        """The same classifier, with its scores divided by this in place of its own temperature."""
        return self.with_options(temperature=temperature) if temperature else self


@dataclass(frozen=True, eq=False)
class Header:
    width: int
    frame_shift: float = DEFAULT_FRAME_SHIFT
    columns: tuple[str, ...] = ()
    steps: tuple[StepRecord, ...] = ()

    def __post_init__(self) -> None:
        limits.check("the number of values per frame", self.width, limits.WIDTH)
        limits.check("the number of steps", len(self.steps), limits.STEPS)
        if self.width == 0 or len(self.columns) not in (0, self.width) or not 0 < self.frame_shift < np.inf:
            raise AclibError("damaged: the header's width, column names and frame shift do not fit together")

    def after(self, step: StepRecord, columns: tuple[str, ...] = ()) -> "Header":
        """Return the header of what this step makes of such a table."""
        return Header(step.output_width, self.frame_shift * step.stride, columns, (*self.steps, step))


@dataclass(frozen=True, eq=False)
class Utterance:
    """One key's frames. A segment also carries the frames around it, as context for later steps."""

    key: str
    padded: Rows
    source: str
    start: float = 0.0
    margins: tuple[int, int] = (0, 0)

    @property
    def frames(self) -> Matrix:
        return self.padded[self.margins[0] : len(self.padded) - self.margins[1]]

    @property
    def length(self) -> int:
        return max(0, len(self.padded) - sum(self.margins))

    def blocks(self) -> Iterator[Matrix]:
        """The frames, in bounded memory."""
        return blocks_of(self.padded, self.margins[0], self.margins[0] + self.length)


@dataclass(frozen=True, eq=False)
class Table:
    """A header and its utterances, to be read once."""

    name: str
    header: Header
    utterances: Iterable[Utterance]
    count: int | None = None
    pick: Callable[[Collection[str]], Iterable[Utterance]] | None = None  # some keys, without reading the rest

    def only(self, keys: Collection[str]) -> "Table":
        """The utterances with these keys, all of which must turn up."""

        def chosen() -> Iterator[Utterance]:
            missing = set(keys)
            for utterance in self.pick(keys) if self.pick else self.utterances:
                if utterance.key in missing:
                    missing.remove(utterance.key)
                    yield utterance
            if missing:
                raise AclibError(f"{len(missing)} labelled keys are not in {self.name}: {name_some(sorted(missing))}")

        return Table(self.name, self.header, chosen(), len(keys))


def check_version(version: object) -> None:
    if not isinstance(version, int | np.integer) or version < 1:
        raise AclibError("damaged: no format version")
    if version > FORMAT_VERSION:
        raise AclibError(f"format version {version} is newer than this aclib reads ({FORMAT_VERSION}); upgrade aclib")


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise AclibError("the header is nested too deeply") from None
    except ValueError:
        raise AclibError("damaged: the header is not valid JSON") from None


def checked(utterances: Iterable[Utterance], width: int) -> Iterator[Utterance]:
    """Pass on utterances, stopping at the first that no stage should take or give."""
    seen: set[str] = set()
    for utterance in utterances:
        key, padded = utterance.key, utterance.padded
        if key.split() != [key] or "\0" in key or len(key.encode()) > limits.KEY_BYTES:
            raise AclibError(f"{key[:80]!r} is no key: a key is 1 to {limits.KEY_BYTES} bytes without spaces")
        if key in seen:
            raise AclibError(f"the key {key} appears twice")
        seen.add(key)
        if utterance.length == 0:
            raise AclibError(f"{key} has no frames")
        if padded.shape[1] != width:
            raise AclibError(f"{key} has {padded.shape[1]} values per frame, not {width}")
        if isinstance(padded, LongRows):
            yield replace(utterance, padded=LongRows(*padded.shape, partial(_finite_rows, key, padded)))
        else:
            _finite_rows(key, padded, 0, len(padded))
            yield utterance


def _finite_rows(key: str, rows: Rows, first: int, last: int) -> Matrix:
    if not np.isfinite(part := rows[first:last]).all():
        raise AclibError(f"{key} holds a value that is not finite")
    return part
