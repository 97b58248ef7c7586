from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("results")
@click.option("--title", default="experiment", help="The heading.")
@click.option("--paper", type=click.Choice(["hdnn", "cnn"]), help="Add this paper's tables.")
@click.option("--official-folds", type=options.COUNT, help="Say so if the corpus has fewer folds than this.")
@click.argument("exp", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(exp: Path, title: str, paper: str | None, official_folds: int | None) -> None:
    """Gather a recipe's scores into RESULTS.md, results.json and report.html in EXP.

    Scores whose inputs have been made anew since are left out, and listed.

    \b
    Example:
      aclib results exp/esc10
    """
    from aclib.recipe.report import write_report

    click.echo(write_report(exp, title, paper, official_folds), nl=False)
