from pathlib import Path

import click

from aclib.cli.stage import stage


@stage("link-best")
@click.argument("exp", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(exp: Path) -> None:
    """Point EXP/detector.mdl and EXP/classifier.mdl at a recipe's best finished models.

    Only calibrated models count. There is a classifier only for clips with one label each.

    \b
    Example:
      aclib link-best exp/custom
    """
    from aclib.recipe.links import link_best_models

    link_best_models(exp)
