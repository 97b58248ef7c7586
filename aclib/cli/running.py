"""The open, call and write of stages that run steps or a model. Stages import this lazily."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from aclib.core.progress import tracked
from aclib.io.records import Header, Table, Utterance
from aclib.io.tables import read_table, write_table
from aclib.steps.chain import Chain
from aclib.steps.step import Step

if TYPE_CHECKING:
    from aclib.io.model import Model


def transform(source: str, target: str, allow_commands: bool, step_for: Callable[[Header], Step] | None) -> None:
    """Apply the step that `step_for` makes for the input's header, or only copy."""
    table = read_table(source, allow_commands)
    chain = Chain([step_for(table.header)] if step_for else [])
    write_table(target, chain.header(table.header), map(chain.apply, _tracked(table)))


def forward(
    model: "Model", source: str, target: str, keys: str | None, allow_commands: bool, trust_features: bool,
    scheduler: str | None, device: str, nj: int | None, precision: str = "auto",
) -> None:  # fmt: skip
    """Apply the steps of the model that the input has not been through."""
    from aclib.corpus.labels import read_labels
    from aclib.inference.forwarding import Forward, share_of_task
    from aclib.parallel.dispatch import open_jobs
    from aclib.steps.pipeline import missing_steps

    table = read_table(source, allow_commands)
    if keys:
        table = table.only(read_labels(keys))
    header, records = missing_steps(table.header, table.name, model, trust_features)
    header = Header(model.last.output_width, header.frame_shift, model.last.class_columns, (*header.steps, *records))
    with open_jobs(nj, scheduler) as jobs:
        run = jobs.prepare(Forward(model.path, records, device, precision), share_of_task)
        write_table(target, header, run(_tracked(table)))


def _tracked(table: Table) -> Iterator[Utterance]:
    return tracked(table.utterances, table.name, table.count, "utterances")
