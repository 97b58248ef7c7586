from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("gmm-ubm-train")
@click.option("--components", type=click.IntRange(1, 1 << 16), default=256, help="Diagonal Gaussians.")
@click.option("--passes", type=options.COUNT, default=20, help="Of EM, at most.")
@click.option("--variance-floor", type=options.POSITIVE, default=0.01, help="As a share of each value's variance.")
@options.keys
@options.training
@options.scheduler
@click.argument("feats")
@click.argument("ubm")
def command(feats: str, ubm: str, keys: str | None, **settings: Any) -> None:
    """Train a universal background model by EM.

    Give --keys, or the model will have seen the test recordings and `score` will refuse them.

    \b
    Example:
      gmm-ubm-train --context 5 --keys split/train/utt2label mfcc.h5 ubm.mdl
    """
    from aclib.corpus.session import SessionOptions, open_session
    from aclib.gmm.training import UbmOptions, train_ubm

    with open_session(feats, ubm, options.taken(SessionOptions, settings)) as session:
        data = session.select_keys(keys)
        session.finish(train_ubm(session.resources, data, UbmOptions(**settings), session.checkpoint))
