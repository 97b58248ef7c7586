"""A model as a detector on whole held-out recordings, none of which it may have trained on."""

from collections.abc import Iterator, Mapping, Sequence

from aclib.backend.cpu.workers import one_blas_thread
from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.progress import log
from aclib.core.targets import BACKGROUND, is_background
from aclib.corpus.datadir import DataDir, Stretch, stretches_of
from aclib.corpus.joining import without_block
from aclib.features.bandwidth import check_bandwidth
from aclib.inference.options import DetectionOptions
from aclib.inference.recognizer import Recognizer
from aclib.inference.recordings import BatchOptions, each_recording
from aclib.io.audio import read_audio
from aclib.io.model import Model
from aclib.scoring.detector import DetectorOutput, score_detector
from aclib.scoring.scores import Scores
from aclib.steps.provenance import Seen


def evaluate_detector(
    model: Model, data: DataDir, wanted: DetectionOptions, options: BatchOptions, allow_seen: bool = False
) -> Scores:
    """Detect events in every recording of the data, and score those within its examined stretches."""
    model.check_has_classes()
    stretches = stretches_of(data)
    _check_unseen(model, stretches, data.is_timed, allow_seen)
    sounds = [label for label in model.classes if not is_background(label)]
    marked = {label for stretch in stretches for label in stretch.targets.labels}
    if lacking := sorted(marked - set(sounds)):
        log.warning("%s does not know the classes %s; they count as missed", model.path, name_some(lacking))
    return score_detector(stretches, sounds, _outputs(model, data.recordings, wanted, options))


def _check_unseen(model: Model, stretches: Sequence[Stretch], is_timed: bool, allow_seen: bool) -> None:
    """A clip counts as seen by its source and class, as in `score`. A timed stretch counts by its source alone."""
    history = Seen(model.steps)
    trained = history.sources
    partly_trained = {without_block(source) for source in trained}

    def is_seen(stretch: Stretch) -> bool:
        whole = without_block(stretch.source)
        if is_timed:
            return stretch.source in partly_trained or not trained.isdisjoint((stretch.source, whole))
        labels = stretch.targets.labels or (BACKGROUND,)
        has_trained_blocks = stretch.source in partly_trained and stretch.source not in trained
        return has_trained_blocks or any(history.includes(stretch.source, label) for label in labels)

    if not allow_seen and (seen := sorted({stretch.recording for stretch in stretches if is_seen(stretch)})):
        raise AclibError(
            f"{model.path}: it was trained on the sources of {len(seen)} of these recordings ({name_some(seen)}); "
            "score other recordings, or give --allow-seen"
        )
    held_out = {source for source, _ in history.held_out}
    if validated := {stretch.recording for stretch in stretches if stretch.source in held_out}:
        log.warning("%d recordings chose the model's epoch or thresholds, which flatters the result", len(validated))


def _outputs(
    model: Model, locations: Mapping[str, str], wanted: DetectionOptions, options: BatchOptions
) -> Iterator[DetectorOutput]:
    """Yield each recording's output in turn, with only a few ahead of the consumer."""

    def output(recognizer: Recognizer, recording: str) -> DetectorOutput:
        return _output(recognizer, recording, locations[recording], wanted)

    backend = options.backend_for(list(locations.values()))
    results = each_recording(model, backend, list(locations), output, "detecting", options.nj, skip_bad=None)
    return (result for _, result in results)


def _output(recognizer: Recognizer, recording: str, location: str, wanted: DetectionOptions) -> DetectorOutput:
    rule = recognizer.rule
    with one_blas_thread(), concerning(location):
        samples = check_bandwidth(read_audio(location, recognizer.sample_rate), rule.front_end, location)
        probabilities, events = rule.timeline(samples, wanted)
    sounds = [column for column, label in enumerate(rule.classes) if not is_background(label)]
    return DetectorOutput(recording, events, probabilities[:, sounds], rule.start_time, rule.frame_shift)
