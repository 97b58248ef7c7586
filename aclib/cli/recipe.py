import os
import sys
from pathlib import Path

import click

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the recipes inside the package; a checkout has them beside it.
RECIPES = (PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent) / "recipes"


@click.command("recipe", context_settings={"allow_interspersed_args": False})
@click.argument("name", type=click.Choice(sorted(script.parent.name for script in RECIPES.glob("*/run.sh"))))
@click.argument("arguments", metavar="[OPTIONS]", nargs=-1, type=click.UNPROCESSED)
def command(name: str, arguments: tuple[str, ...]) -> None:
    """Run a recipe, from a corpus to a table of results.

    `aclib recipe NAME --help` lists its options.

    \b
    Example:
      aclib recipe custom --corpus my-sounds/
    """
    script = RECIPES / name / "run.sh"
    os.execvpe("bash", ["bash", str(script), *arguments], os.environ | {"ACLIB_PYTHON": sys.executable})
