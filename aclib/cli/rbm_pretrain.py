from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("rbm-pretrain")
@click.option("--hidden", type=options.Integers(least=1), default="2000,2000,2000", help="Units in each layer.")
@options.keys
@click.option("--gaussian-rate", type=options.POSITIVE, default=0.005, help="First RBM's rate, on the batch mean.")
@click.option("--gaussian-epochs", type=options.COUNT, default=10, help="First RBM's epochs.")
@click.option("--bernoulli-rate", type=options.POSITIVE, default=0.05, help="Later RBMs' rate.")
@click.option("--bernoulli-epochs", type=options.COUNT, default=5, help="Later RBMs' epochs.")
@click.option("--momentum", type=options.BELOW_ONE, default=0.5, help="Share of the last step that is kept.")
@click.option("--weight-decay", type=options.NOT_NEGATIVE, default=0.0002, help="L2 penalty on the weights.")
@click.option("--batch-size", type=options.BATCH_SIZE, default=1024, help="Frames per step.")
@options.training
@options.precision
@click.argument("feats")
@click.argument("model")
def command(feats: str, model: str, keys: str | None, **settings: Any) -> None:
    """Pre-train a stack of RBMs, for nnet-train --init.

    The first is Gaussian-Bernoulli and the rest Bernoulli-Bernoulli, each trained by CD-1. Give --keys, or the
    model will have seen the test recordings and `score` will refuse them.

    \b
    Example:
      rbm-pretrain --context 49 --dct 33 --keys split/train/utt2label mfcc.h5 rbm.mdl
    """
    from aclib.corpus.session import SessionOptions, open_session
    from aclib.nnet.training.rbm import RbmOptions, pretrain

    with open_session(feats, model, options.taken(SessionOptions, settings)) as session:
        data = session.select_keys(keys)
        budget = session.resources.budget
        session.finish(pretrain(session.backend, data, RbmOptions(**settings), budget, session.checkpoint))
