"""The open, call and write of stages that run steps or a model. Stages import this lazily."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from aclib.chain import Chain
from aclib.errors import AclibError
from aclib.faults import report_faults
from aclib.io.records import Header, Table, Utterance
from aclib.io.tables import read_table, write_table
from aclib.progress import tracked
from aclib.step import Step

if TYPE_CHECKING:
    from aclib.backend.base import Backend
    from aclib.io.model import Model

Result = TypeVar("Result")


def transform(source: str, target: str, allow_commands: bool, step_for: Callable[[int], Step] | None) -> None:
    """Apply the step that `step_for` makes for the input's width, or only copy."""
    table = read_table(source, allow_commands)
    chain = Chain([step_for(table.header.width)] if step_for else [])
    write_table(target, chain.header(table.header), map(chain.apply, _tracked(table)))


def forward(
    model: "Model", source: str, target: str, keys: str | None, allow_commands: bool, trust_features: bool,
    scheduler: str | None, device: str, nj: int | None, precision: str = "auto",
) -> None:  # fmt: skip
    """Apply the steps of the model that the input has not been through."""
    from aclib.corpus.labels import read_labels
    from aclib.forwarding import Forward, share_of_task
    from aclib.jobs import open_jobs
    from aclib.pipeline import missing_steps

    table = read_table(source, allow_commands)
    if keys:
        table = table.only(read_labels(keys))
    header, records = missing_steps(table.header, table.name, model, trust_features)
    options = model.last.options
    columns = () if options["output"] == "embeddings" else tuple(options["classes"])
    header = Header(model.last.output_width, header.frame_shift, columns, (*header.steps, *records))
    with open_jobs(nj, scheduler) as jobs:
        run = jobs.prepare(Forward(model.path, records, device, _for_inference(precision)), share_of_task)
        write_table(target, header, run(_tracked(table)))


def inference_backend(device: str, nj: int | None, precision: str = "auto", brief: bool = False) -> "Backend":
    from aclib.backend import select_backend

    return select_backend(device, _for_inference(precision), nj, brief)


def recordings(arguments: Sequence[str]) -> list[str]:
    """A folder stands for the audio and video files below it."""
    from aclib.corpus.naming import media_files

    return [str(file) for name in arguments for file in (media_files(Path(name)) if os.path.isdir(name) else [name])]


def each_file(
    names: Sequence[str], job: Callable[[str], Result], title: str, skip_bad: bool, threads: int = 1
) -> list[tuple[str, Result]]:
    from aclib.jobs import ordered_map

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


def _for_inference(precision: str) -> str:
    """fp32 by default, so that a model gives the same answers on every device."""
    return "fp32" if precision == "auto" else precision


def _tracked(table: Table) -> Iterator[Utterance]:
    return tracked(table.utterances, table.name, table.count, "utterances")
