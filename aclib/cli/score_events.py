import json
from pathlib import Path

import click

from aclib.cli import options, table_options
from aclib.cli.stage import stage


@stage("score-events")
@options.as_json
@click.option("--segment", type=options.NumberRange(min=1e-4), default=1.0, help="Seconds per segment.")
@click.option("--collar", type=options.NOT_NEGATIVE, default=0.2, help="Seconds by which an onset or offset may miss.")
@click.option(
    "--offset-share",
    type=options.NOT_NEGATIVE,
    default=0.5,
    help="An offset may also miss by this share of the event's length.",
)
@click.option("--onsets-only", is_flag=True, help="Pair events whatever their offsets.")
@table_options.columns
@table_options.encoding
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("estimate", type=click.Path(path_type=Path))
def command(
    reference: Path,
    estimate: Path,
    as_json: bool,
    segment: float,
    collar: float,
    offset_share: float,
    onsets_only: bool,
    columns: dict[str, str] | None,
    encoding: str,
) -> None:
    """Report segment-based and event-based precision, recall, F1 and error rate.

    Each is a file or folder of annotations in any format that prepare-data reads, such as detect's output. REFERENCE
    may also be a data directory. The defaults are sed_eval's.

    \b
    Example:
      score-events reference.tsv estimate.tsv
    """
    from aclib.corpus.annotations.pairing import read_both
    from aclib.corpus.sheets import TableReader
    from aclib.scoring.event_lists import score_event_list
    from aclib.scoring.text import describe_detection

    stretches, found = read_both(reference, estimate, TableReader(columns, encoding))
    summary = score_event_list(stretches, found, segment, collar, None if onsets_only else offset_share)
    click.echo(json.dumps(summary) if as_json else describe_detection(summary))
