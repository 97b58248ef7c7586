from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("gmm-llr")
@options.keys
@options.trust_features
@options.device
@options.scheduler
@click.argument("model")
@options.in_out
def command(model: str, source: str, target: str, **settings: Any) -> None:
    """Score each frame by every class's log-likelihood ratio against the UBM.

    \b
    Example:
      gmm-llr final.mdl mfcc.h5 - | score - split/test/utt2label
    """
    from aclib.inference.forwarding import ForwardOptions, forward
    from aclib.io.model import read_model

    forward(read_model(model, ["gmm"]), source, target, ForwardOptions(**settings))
