from pathlib import Path

import click

from aclib.cli.stage import stage

PATH = click.Path(path_type=Path)


@stage("run-step", context_settings={"allow_interspersed_args": False})
@click.option("--log", type=PATH, required=True, help="Where the stage's messages go.")
@click.option("--input", "inputs", type=PATH, multiple=True, help="An input that is not an argument of the stage.")
@click.option("--stdout", "from_stdout", is_flag=True, help="OUTPUT is what the stage prints.")
@click.option("--quick", is_flag=True, help="Mark OUTPUT as that of a smoke run.")
@click.argument("output", type=PATH)
@click.argument("words", metavar="STAGE [ARGUMENT]...", nargs=-1, required=True)
def command(
    output: Path, words: tuple[str, ...], log: Path, inputs: tuple[Path, ...], from_stdout: bool, quick: bool
) -> None:
    """Run a stage for a recipe, unless OUTPUT is up to date.

    It is up to date if it was made by the same arguments from the same files. Arguments with a slash in them
    count as files.

    \b
    Example:
      aclib run-step --log exp/mfcc.log exp/mfcc.h5 extract-feats exp/data exp/mfcc.h5
    """
    from aclib.recipe.runner import RecipeStep, run_step

    run_step(RecipeStep(output, log, words, inputs, from_stdout, quick))
