from pathlib import Path

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("make-demo-scene")
@options.seed
@click.argument("file", metavar="OUT.wav", type=click.Path(path_type=Path))
def command(file: Path, seed: int) -> None:
    """Write a synthetic recording in which the demo's sounds overlap, and print its events.

    \b
    Example:
      aclib make-demo-scene scene.wav > reference.tsv
    """
    from aclib.corpus.synthetic import SCENE, write_scene
    from aclib.inference.event_formats import Recording, Tsv

    write_scene(file, seed)
    options.print_text(Tsv().text([(Recording(str(file)), SCENE)]))
