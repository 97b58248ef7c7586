import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("cross-forward")
@click.option("--parts", type=click.IntRange(2, 100), default=3, help="Into how many the source recordings are dealt.")
@options.temperature
@options.resources
@options.precision
@click.argument("model_path", metavar="MODEL")
@click.argument("feats")
@click.argument("labels")
@click.argument("target", metavar="OUT")
def command(
    model_path: str, feats: str, labels: str, target: str, parts: int, temperature: float | None,
    memory_budget: int | None, allow_commands: bool, device: str, nj: int | None, precision: str,
) -> None:  # fmt: skip
    """Give a network's training data the posteriors that it would give new data.

    Each key of LABELS goes through a copy of the MLP that was trained from scratch, with the same settings,
    without that key's source recording. OUT counts as MODEL's output, so a second network can be trained on it.

    \b
    Example:
      aclib cross-forward first.mdl logmel.h5 train/utt2label posteriors.h5
    """
    from aclib.backend import select_backend
    from aclib.io.model import read_model
    from aclib.io.tables import random_access
    from aclib.nnet.training.crossfit import cross_forward

    model = read_model(model_path, ["mlp"])
    model = model.ending_in(model.last.tempered(temperature))
    backend = select_backend(device, precision, nj)
    with random_access(feats, allow_commands) as archive:
        cross_forward(backend, model, archive, labels, target, parts, memory_budget or backend.memory_budget)
