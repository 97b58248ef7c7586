from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("nnet-forward")
@click.option(
    "--output",
    type=click.Choice(["posteriors", "log-posteriors", "embeddings"]),
    help="Embeddings are the last hidden layer.  [default: posteriors; for RBMs, embeddings]",
)
@options.temperature
@options.keys
@options.trust_features
@options.device
@options.scheduler
@options.precision
@click.argument("model_path", metavar="MODEL")
@options.in_out
def command(
    model_path: str, source: str, target: str, output: str | None, temperature: float | None, **settings: Any
) -> None:
    """Run a network over features.

    Steps of the model that IN has not been through, such as splicing or an earlier network, run on the way.
    Kaldi has a tool of the same name; `aclib nnet-forward` is always this one.

    \b
    Example:
      extract-feats --like final.mdl dog.wav - | nnet-forward final.mdl - tsv:-
    """
    from aclib.core.errors import concerning
    from aclib.inference.forwarding import ForwardOptions, forward
    from aclib.io.model import read_model
    from aclib.nnet.step import with_output

    model = read_model(model_path, ["network"])
    with concerning(model_path):
        model = model.ending_in(with_output(model.last.tempered(temperature), output))
    forward(model, source, target, ForwardOptions(**settings))
