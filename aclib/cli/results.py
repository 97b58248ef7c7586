from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("results")
@click.option("--title", default="experiment", help="The heading.")
@click.option("--paper", type=click.Choice(["hdnn", "cnn"]), help="Add this paper's tables.")
@click.option("--official-folds", type=options.COUNT, help="Say so if the corpus has fewer folds than this.")
@click.argument(
    "folders", metavar="EXP...", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def command(folders: tuple[Path, ...], title: str, paper: str | None, official_folds: int | None) -> None:
    """Gather a recipe's scores into RESULTS.md, results.json and report.html in EXP.

    Scores whose inputs have been made anew since are left out, and listed. Several experiments are printed side
    by side, with the settings in which they differ; then nothing is written.

    \b
    Example:
      aclib results exp/esc10
      aclib results exp/before exp/after
    """
    if len(folders) == 1:
        from aclib.recipe.report import write_report

        click.echo(write_report(folders[0], title, paper, official_folds), nl=False)
    elif paper or official_folds:
        raise click.UsageError("--paper and --official-folds are for one experiment")
    else:
        from aclib.recipe.comparison import compare

        click.echo(compare(folders), nl=False)
