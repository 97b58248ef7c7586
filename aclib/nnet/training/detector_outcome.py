"""What is learned of a trained detector from a sample of its training data."""

import numpy as np

from aclib.backend.ops.scenes import SpanKind
from aclib.core.arrays import Matrix
from aclib.core.errors import TrainingError
from aclib.nnet.embedding import embed_sequence
from aclib.nnet.familiarity import familiarity_arrays
from aclib.nnet.heads.average_precision import AveragePrecision
from aclib.nnet.spans import row_targets
from aclib.nnet.training.outcome import Outcome
from aclib.nnet.training.sample import spread
from aclib.nnet.training.sounds import Sounds
from aclib.nnet.training.validation import Validation

SAMPLE_FRAMES = 100_000
PIECES_PER_CLASS, ROWS_PER_PIECE = 32, 32


def check_detects(outcome: Outcome) -> None:
    """Fail if the detector ranks its own training data no better than twice chance, or halfway to perfect."""
    train = outcome.train
    count = max(2 * len(train.classes), round(len(train) * SAMPLE_FRAMES / train.lengths.sum()))
    by_class = np.argsort(train.class_numbers, kind="stable")
    sample = train.subset(np.isin(np.arange(len(train)), spread(by_class, count)))
    metric = Validation(outcome.network, sample, budget=0).measured(by_recall=False)
    assert isinstance(metric, AveragePrecision)
    if not outcome.position.best_epoch or metric.result() < min(2 * metric.chance, (metric.chance + 100) / 2):
        raise TrainingError(
            f"the network learned nothing: its average precision on the training data is {metric.result():.1f}%, "
            f"where guessing gives {metric.chance:.1f}%; check the labels, or train for longer"
        )


def detector_familiarity(outcome: Outcome, sounds: Sounds) -> dict[str, Matrix]:
    """Return the arrays to measure familiarity by, from the frames in which each class sounds."""
    network, pieces = outcome.network, sounds.pieces
    classes = len(outcome.train.classes)
    embeddings_by_class = []
    for class_number in range(classes):
        points = [np.zeros((0, network.embedding_width), np.float32)]
        for number in spread(np.flatnonzero(pieces.classes == class_number), PIECES_PER_CLASS):
            blocks = embed_sequence(network, outcome.train.read(pieces, number))
            rows = np.concatenate([network.backend.download(block) for block in blocks])
            spans = sounds.spans[sounds.span_bounds[number] : sounds.span_bounds[number + 1]]
            is_present = row_targets(spans, 0, len(rows), network.stride, classes)[:, class_number] == SpanKind.PRESENT
            points.append(spread(rows[is_present], ROWS_PER_PIECE))
        embeddings_by_class.append(np.concatenate(points))
    can_measure = classes > 1 and all(map(len, embeddings_by_class))
    return familiarity_arrays(embeddings_by_class) if can_measure else {}
