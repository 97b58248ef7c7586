from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("gmm-ubm-adapt")
@click.option("--relevance", type=options.POSITIVE, default=16.0, help="Frames at which a component moves halfway.")
@click.option("--passes", type=options.COUNT, default=1, help="Of adaptation.")
@click.option("--means-only", is_flag=True, help="Keep the UBM's weights and variances.")
@options.trust_features
@options.resources
@options.scheduler
@click.argument("ubm")
@click.argument("feats")
@click.argument("labels")
@click.argument("model")
def command(ubm: str, feats: str, labels: str, model: str, **settings: Any) -> None:
    """Adapt the UBM to each class.

    Steps of the UBM that FEATS has not been through, such as splicing, run on the way.

    \b
    Example:
      gmm-ubm-adapt ubm.mdl mfcc.h5 split/train/utt2label final.mdl
    """
    from aclib.corpus.session import SessionOptions, open_session
    from aclib.gmm.training import AdaptationOptions, adapt
    from aclib.io.model import read_model

    start = read_model(ubm, ["ubm"])
    with open_session(feats, model, options.taken(SessionOptions, settings), start) as session:
        session.finish(adapt(session.resources, start.last, session.select(labels), AdaptationOptions(**settings)))
