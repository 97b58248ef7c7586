"""What `classify` and `detect` share: finding recordings, going through them, and printing."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from aclib.core.errors import AclibError
from aclib.core.faults import report_faults
from aclib.core.progress import tracked
from aclib.corpus.naming import media_files
from aclib.parallel.jobs import ordered_map

Result = TypeVar("Result")

FEW_BYTES = 4 << 20


def recordings(arguments: Sequence[str]) -> list[str]:
    """A folder stands for the audio and video files below it."""
    return [str(file) for name in arguments for file in (media_files(Path(name)) if os.path.isdir(name) else [name])]


def device_for(names: Sequence[str], device: str, precision: str) -> str:
    """The CPU is done with a little audio before CUDA would have started."""
    is_little = all(map(os.path.isfile, names)) and sum(map(os.path.getsize, names)) <= FEW_BYTES
    return "cpu" if device == "auto" and precision != "bf16" and is_little else device


def each_file(
    names: Sequence[str], job: Callable[[str], Result], title: str, skip_bad: bool, threads: int = 1
) -> list[tuple[str, Result]]:
    def attempt(name: str) -> Result | AclibError:
        try:
            return job(name)
        except AclibError as error:
            return error

    outcomes = list(tracked(ordered_map(attempt, names, threads), title, len(names), "files"))
    faults = [str(outcome) for outcome in outcomes if isinstance(outcome, AclibError)]
    report_faults(faults, len(names) - len(faults), len(names), "files", skip_bad)
    return [
        (name, outcome) for name, outcome in zip(names, outcomes, strict=True) if not isinstance(outcome, AclibError)
    ]


def print_text(text: str) -> None:
    """At once, and with the bytes of file names as they are."""
    click.echo(text.encode(errors="surrogateescape"), nl=False)
