from pathlib import Path

import click

from aclib.cli.stage import stage


@stage("best-model")
@click.argument("scores", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.argument("model")
def command(scores: tuple[Path, ...], model: str) -> None:
    """Copy the model with the best frame accuracy on validation data.

    Each of SCORES is the output of `score --json`, and lies beside its final.mdl.

    \b
    Example:
      aclib best-model small/valid.json large/valid.json final.mdl
    """
    from aclib.recipe.choices import copy_best_model

    copy_best_model(scores, model)
