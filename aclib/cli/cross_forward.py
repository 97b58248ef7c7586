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
    from aclib.core.errors import AclibError, concerning
    from aclib.corpus.labels import read_labels
    from aclib.corpus.selection import Selection
    from aclib.io.model import read_model
    from aclib.io.tables import random_access, write_table
    from aclib.nnet.crossfit import cross_forward
    from aclib.steps.chain import Chain
    from aclib.steps.pipeline import build_steps, missing_steps

    model, backend = read_model(model_path, ["mlp"]), select_backend(device, precision, nj)
    network, truth = model.last.tempered(temperature), read_labels(labels)
    with random_access(feats, allow_commands) as archive:
        steps = build_steps([*missing_steps(archive.header, archive.path, model)[1][:-1], network], backend)
        with concerning(labels):
            data = Selection.of(archive, Chain(steps[:-1]), truth)
            if list(data.classes) != network.options["classes"]:
                raise AclibError(f"its classes are not those of {model_path}")
        utterances = cross_forward(backend, network, data, parts, memory_budget or backend.memory_budget)
        write_table(target, Chain(steps).header(archive.header), utterances)
