import json
import os

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("score")
@options.as_json
@click.option("--classes", help="For a table without column names: a,b,c, or a file with one class per line.")
@click.option("--allow-seen", is_flag=True, help="Score recordings that the model was trained on.")
@options.allow_commands
@click.argument("scores")
@click.argument("labels")
def command(
    scores: str, labels: str, as_json: bool, classes: str | None, allow_seen: bool, allow_commands: bool
) -> None:
    """Report frame and clip accuracy, per class and as confusions.

    A clip's class has the largest sum of log posteriors. Every key in LABELS must be in SCORES.

    \b
    Example:
      nnet-forward final.mdl mfcc.h5 - | score - split/test/utt2label
    """
    from aclib.corpus.labels import read_labels
    from aclib.io.tables import read_table
    from aclib.io.text import clean, read_text
    from aclib.scoring.accuracy import count_confusions
    from aclib.scoring.text import describe_accuracy

    names = [] if not classes else read_text(classes).split("\n") if os.path.isfile(classes) else classes.split(",")
    names = [clean(name) for name in names if name.strip()]
    truth = read_labels(labels)
    summary = count_confusions(read_table(scores, allow_commands), truth, names, allow_seen).summary()
    click.echo(json.dumps(summary) if as_json else describe_accuracy(summary))
