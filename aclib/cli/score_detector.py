from pathlib import Path
from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("score-detector")
@options.as_json
@options.detection
@click.option("--allow-seen", is_flag=True, help="Score recordings that the model was trained on.")
@options.allow_commands
@options.device
@options.precision
@click.argument("model")
@click.argument("data_dir", type=click.Path(path_type=Path))
def command(model: str, data_dir: Path, as_json: bool, allow_seen: bool, allow_commands: bool, **settings: Any) -> None:
    """Run detect on the whole recordings of a data directory, and score it; overall and per class.

    It reports segment and event F1, PSDS, false alarms an hour, and mAP, AUC and lwlrap of the examined stretches.
    Labels without times give only the false alarms and those three. A class that the model lacks counts as missed.

    \b
    Example:
      aclib score-detector final.mdl split/test
    """
    from aclib.corpus.datadir import read_data_dir
    from aclib.corpus.sources import check_commands
    from aclib.inference.evaluation import evaluate_detector
    from aclib.inference.options import DetectionOptions
    from aclib.inference.recordings import BatchOptions
    from aclib.io.model import read_model
    from aclib.scoring.text import describe_scores

    batch = options.taken(BatchOptions, settings)
    data = read_data_dir(data_dir, need_labels=True)
    check_commands(data, data_dir, allow_commands)
    result = evaluate_detector(read_model(model), data, DetectionOptions(**settings), batch, allow_seen)
    click.echo(result.to_json() if as_json else describe_scores(result))
