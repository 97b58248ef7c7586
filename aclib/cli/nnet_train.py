from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage
from aclib.nnet.training.architectures.registry import ARCHITECTURES


@stage("nnet-train")
@click.option(
    "--arch",
    type=click.Choice(list(ARCHITECTURES)),
    help="An MLP classifies frames, a CNN whole clips, and sed finds overlapping events. cnn-plus and sed have their "
    "own defaults for the options below; see docs/training.md.  [default: mlp]",
)
@click.option(
    "--hidden", type=options.Integers(1, may_be_empty=True), help="Dense layers.  [default: 1024,1024; cnn: none]"
)
@click.option("--channels", type=options.Integers(8), help="cnn: kernels in each block.  [default: 256,256]")
@click.option("--clip-frames", type=options.COUNT, help="cnn: training length.  [default: the median, 32 to 512]")
@click.option("--embedding", type=options.COUNT, help="Add a linear layer of this width before the classifier.")
@click.option(
    "--centroid-loss",
    type=click.Choice(["l2", "inner", "centre"]),
    help="A softmax over Euclidean distances or inner products to the class centroids, or the centre loss.",
)
@click.option("--centroid-weight", type=options.NOT_NEGATIVE, help="Its lambda.  [default: 0.005]")
@click.option("--centroids-only", is_flag=True, help="Classify by the centroids, with no softmax layer.")
@click.option("--activation", type=click.Choice(["relu", "sigmoid"]), help="Of the hidden layers.  [default: relu]")
@click.option("--dropout", type=options.BELOW_ONE, help="After each hidden layer.  [default: 0.3 with ReLU and Adam]")
@click.option(
    "--label-smoothing", type=options.BELOW_ONE, help="Share of each target that all classes get.  [default: 0]"
)
@click.option(
    "--augment/--no-augment", default=None, help="cnn: vary each crop's gain, tilt, speed and pitch, and mask parts."
)
@click.option(
    "--init", metavar="MODEL", help="Start from this network, or from these RBMs (with --hidden, the lowest)."
)
@click.option(
    "--valid",
    metavar="LABELS",
    help="Validation utterances of FEATS, or `none`.  [default: a tenth of the source recordings, or those that "
    "an earlier network held out]",
)
@click.option(
    "--optimizer",
    type=click.Choice(["adam", "sgd", "centred-sgd"]),
    default="adam",
    help="Sigmoid layers need centred-sgd, not sgd.",
)
@click.option("--learning-rate", type=options.POSITIVE, help="[default: 0.001; for SGD 0.002, on the batch sum]")
@click.option("--momentum", type=options.BELOW_ONE, default=0.0, help="For sgd.")
@click.option("--weight-decay", type=options.NOT_NEGATIVE, help="[default: 0.01, decoupled, for Adam; 0 for SGD]")
@click.option(
    "--schedule",
    type=click.Choice(["cosine", "newbob", "constant"]),
    help="The best epoch by validation is kept.  [default: cosine; newbob for SGD]",
)
@click.option("--max-epochs", type=options.COUNT, help="[default: 10 (cnn: 20), more on a small corpus; 20 for newbob]")
@click.option("--max-steps", type=options.COUNT, help="Make the epoch that reaches this many steps the last.")
@click.option("--batch-size", type=options.BATCH_SIZE, help="[default: 1024 frames, fewer on a small corpus; 32 clips]")
@click.option(
    "--balance/--no-balance",
    default=None,
    help="Draw classes equally often and judge by mean recall.  [default: if one is 10 times another]",
)
@click.option("--negatives", metavar="FEATS", help="sed: features of other sounds, which hold none of the classes.")
@options.trust_features
@options.training
@options.precision
@click.argument("feats")
@click.argument("labels")
@click.argument("model")
def command(feats: str, labels: str, model: str, init: str | None, valid: str | None, **settings: Any) -> None:
    """Train a network on the utterances that LABELS lists: a label file or a data directory.

    MODEL holds every step from audio to posteriors. A run that diverges or learns nothing writes no model.

    \b
    Example:
      nnet-train --context 49 --dct 33 mfcc.h5 split/train/utt2label final.mdl
    """
    from aclib.corpus.session import SessionOptions
    from aclib.inference.calibration import calibrate_on_validation
    from aclib.nnet.training.options import TrainingOptions
    from aclib.nnet.training.supervised import train_model

    session_options = options.taken(SessionOptions, settings)
    train_model(
        feats, labels, model, TrainingOptions(**settings), session_options, valid, init, calibrate_on_validation
    )
