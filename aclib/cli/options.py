"""Options that several stages share."""

import inspect
import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

Typed = TypeVar("Typed")
Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class Integers(click.ParamType):
    name = "N,N,..."

    def __init__(self, least: int | None = None, may_be_empty: bool = False) -> None:
        self._least, self._may_be_empty = least, may_be_empty

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, ...]:
        if isinstance(value, tuple):
            return value
        if self._may_be_empty and value in ("", "none"):
            return ()
        try:
            numbers = tuple(int(part) for part in value.split(","))
        except ValueError:
            self.fail(f"{value!r} is not a list of whole numbers with commas between", param, ctx)
        if self._least is not None and min(numbers) < self._least:
            self.fail(f"each number must be at least {self._least}", param, ctx)
        return numbers


class Bytes(click.ParamType):
    name = "SIZE"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if isinstance(value, int):
            return value
        match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([kmgt])(?:i?b)?", value.lower())
        if not match:
            self.fail(f"{value!r} is not a size such as 500M or 4G", param, ctx)
        return max(1, int(float(match[1]) * 1024 ** ("kmgt".index(match[2]) + 1)))


class Number(click.ParamType):
    """A float that is neither NaN nor infinite."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = float(click.FLOAT.convert(value, param, ctx))
        if not math.isfinite(number):
            self.fail(f"{value!r} is not finite", param, ctx)
        return number


class NumberRange(click.FloatRange):
    """A range that NaN and infinity cannot slip through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        return float(super().convert(Number().convert(value, param, ctx), param, ctx))


COUNT = click.IntRange(min=1)
BATCH_SIZE = click.IntRange(1, 1 << 15)
POSITIVE = NumberRange(min=0, min_open=True)
NOT_NEGATIVE = NumberRange(min=0)
BELOW_ONE = NumberRange(min=0, max=1, max_open=True)


def group(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


nj = click.option("--nj", type=COUNT, envvar="ACLIB_NJ", help="Threads.  [default: the cores this process may use]")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", envvar="ACLIB_SCHEDULER", help="Work on the Dask cluster with this scheduler."
)
seed = click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="Seed of every random choice.")
allow_commands = click.option("--allow-commands", is_flag=True, help="Run the commands in an scp file.")
trust_features = click.option(
    "--trust-features", is_flag=True, help="Take features on their width alone, however they were made."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
device = group(
    click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        default="auto",
        envvar="ACLIB_DEVICE",
        help="auto takes a GPU if one passes a test computation.",
    ),
    nj,
)
precision = click.option(
    "--precision",
    type=click.Choice(["auto", "bf16", "fp32"]),
    default="auto",
    help="Of a GPU's products. auto is bf16 for training on cards that have it, and otherwise fp32.",
)
in_out = group(allow_commands, click.argument("source", metavar="IN"), click.argument("target", metavar="OUT"))
splicing = group(
    click.option("--context", type=COUNT, help="Splice this many frames as they are read, as splice-dct would."),
    click.option("--dct", type=click.IntRange(min=0), help="DCT bases for --context.  [default: 0, no DCT]"),
    click.option("--offsets", type=Integers(), help="Splice these frames as they are read, as sparse-splice would."),
    click.option(
        "--pool", type=COUNT, help="Take statistics of this many frames as they are read, as pool-stats would."
    ),
    click.option("--texture", is_flag=True, help="For --pool."),
)
resources = group(
    click.option(
        "--memory-budget",
        type=Bytes(),
        help="For frames; more are read in blocks.  [default: 2G, or up to half of the free GPU memory]",
    ),
    device,
    allow_commands,
)
training = group(
    splicing,
    click.option(
        "--checkpoint-seconds",
        type=NOT_NEGATIVE,
        default=60,
        help="Least time between saves to MODEL.checkpoint, from which the same command resumes.",
    ),
    seed,
    resources,
)
temperature = click.option("--temperature", type=POSITIVE, help="Divide the scores by this before the softmax.")
keys = click.option("--keys", metavar="LABELS", help="Use only the utterances in this label file or data directory.")
model_on_audio = group(
    click.option("--skip-bad", is_flag=True, help="Report files that cannot be read, and print the others."),
    device,
    precision,
    click.argument("model"),
    click.argument("audio", nargs=-1, required=True),
)


detection = group(
    click.option("--threshold", type=Number(), help="The probability that an event must reach.  [default: 0.5]"),
    click.option(
        "--familiarity", type=Number(), help="The likeness to its class that it must reach.  [default: the model's]"
    ),
    click.option(
        "--smoothing",
        type=Number(),
        help="Seconds over which scores are averaged.  [default: half of a training clip, at most 1]",
    ),
    click.option("--min-duration", type=Number(), help="Shorter events are left out; in seconds.  [default: 0.05]"),
    click.option(
        "--min-gap", type=Number(), help="Events of one class that lie closer are joined; in seconds.  [default: 0.5]"
    ),
    click.option(
        "--silence",
        type=Number(),
        help="Quieter frames belong to no event; in dB from full scale.  [default: -90, and faint steady hiss]",
    ),
)


def taken(kind: type[Typed], settings: dict[str, Any]) -> Typed:
    """Take the options that are the fields of a dataclass out of `settings`."""
    return kind(**{name: settings.pop(name) for name in inspect.signature(kind).parameters if name in settings})


def print_text(text: str) -> None:
    """Print at once, and with the bytes of file names as they are."""
    click.echo(text.encode(errors="surrogateescape"), nl=False)
