"""One step from table to table."""

from collections.abc import Callable

from aclib.core.progress import tracked
from aclib.io.records import Header
from aclib.io.tables import read_table, write_table
from aclib.steps.chain import Chain
from aclib.steps.step import Step


def transform(source: str, target: str, allow_commands: bool, step_for: Callable[[Header], Step] | None) -> None:
    """Apply the step that `step_for` makes for the input's header, or only copy."""
    table = read_table(source, allow_commands)
    chain = Chain([step_for(table.header)] if step_for else [])
    utterances = tracked(table.utterances, table.name, table.count, "utterances")
    write_table(target, chain.header(table.header), map(chain.apply, utterances))
