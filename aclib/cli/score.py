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
    """Report frame and clip accuracy, or for tags mAP, AUC and lwlrap; overall and per class.

    LABELS is a label file or a data directory, and each of its keys must be in SCORES. A clip's class has the largest
    sum of log posteriors. Tag figures are given where a key has several labels, or the model a sigmoid head, whose
    score for a clip is the highest of its frames. With timed labels they are of whole stretches.

    \b
    Example:
      nnet-forward final.mdl mfcc.h5 - | score - split/test/utt2label
    """
    from aclib.io.tables import read_table
    from aclib.scoring.clips import Truth, read_class_names, score_clips
    from aclib.scoring.text import describe_scores

    names = read_class_names(classes) if classes else []
    truth = Truth.read(labels)
    result = score_clips(read_table(scores, allow_commands), truth, names, allow_seen)
    click.echo(result.to_json() if as_json else describe_scores(result))
