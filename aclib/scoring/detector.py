"""All the figures of a detector on whole held-out recordings, taken one recording at a time."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError, name_some
from aclib.core.events import Event, Seconds
from aclib.core.timeline import Timeline
from aclib.corpus.datadir import Stretch
from aclib.scoring.detection import Reference, count_detections, detection_scores
from aclib.scoring.psds import ThresholdSweep, sweep_scores
from aclib.scoring.scores import Excerpt, Figures, Scores
from aclib.scoring.spans import TOLERANCE, Times
from aclib.scoring.tags import score_tags

TIMELINES = 4
TIMELINE_EVENT_LENGTHS = 60  # a timeline lasts at most so many typical events, so that each can be seen
SHORTEST_TIMELINE: Seconds = 10.0


@dataclass(frozen=True)
class DetectorOutput:
    """What a detector made of one recording. Times count from the recording's start."""

    recording: str
    events: Sequence[Event]
    probabilities: Matrix  # (frames, classes), after any smoothing and before any threshold
    start: Seconds  # of the first frame
    frame_shift: Seconds

    @property
    def end(self) -> Seconds:
        return self.start + len(self.probabilities) * self.frame_shift

    def between(self, onset: Seconds, offset: Seconds) -> tuple[Matrix, Times]:
        """Return the frames that overlap a span, and their `(frames + 1,)` edges cut to it."""
        first = np.floor((onset + TOLERANCE - self.start) / self.frame_shift)
        end = np.ceil((offset - TOLERANCE - self.start) / self.frame_shift)
        first, end = np.clip([first, max(first, end)], 0, len(self.probabilities)).astype(int)
        edges = self.start + self.frame_shift * np.arange(first, end + 1)
        return self.probabilities[first:end], np.clip(edges, onset, offset)


def score_detector(stretches: Sequence[Stretch], classes: Sequence[str], outputs: Iterable[DetectorOutput]) -> Scores:
    """Return the F1 figures, false alarms, PSDS, the tag figures, curves and a few timelines.

    `outputs` has one item for each recording of the stretches. Their frames are not kept, so it may be a generator.
    A reference class that is not among `classes` counts as never found.
    """
    stretches_of = defaultdict(list)
    for stretch in stretches:
        stretches_of[stretch.recording].append(stretch)
    sweeps = {label: ThresholdSweep() for label in classes}
    detections, durations, references, maxima = {}, {}, [], []
    for output in outputs:
        detections[output.recording] = output.events
        durations[output.recording] = output.end
        for stretch in stretches_of.get(output.recording, ()):
            reference = Reference(stretch, output.end)
            _sweep(sweeps, classes, reference, output)
            frames, _ = output.between(reference.onset, reference.offset)
            maxima.append(frames.max(axis=0, initial=0))
            references.append(reference)
    if missing := sorted(stretches_of.keys() - detections.keys()):
        raise AclibError(f"the detector gave nothing for {name_some(missing)}")
    counts = count_detections(stretches, detections, classes, durations)
    tags = score_tags(np.reshape(maxima, (-1, len(classes))), classes, [each.targets for each in references])
    tags |= Scores(classes=list(classes))
    if not any(reference.events for reference in references):
        return _false_alarms_only(detection_scores(counts)) | tags
    return (
        detection_scores(counts)
        | sweep_scores(sweeps, {label: own.hours for label, own in counts.items()})
        | tags
        | Scores(timelines=_timelines(references, detections))
    )


def _false_alarms_only(scores: Scores) -> Scores:
    """Where no event is marked none can be matched, so an F1 of zero would say nothing of the detector."""

    def kept(figures: Figures) -> Figures:
        return Figures(false_alarms_per_hour=figures.false_alarms_per_hour, hours=figures.hours)

    return Scores(kept(scores.overall), {label: kept(own) for label, own in scores.per_class.items()})


def _sweep(
    sweeps: dict[str, ThresholdSweep], classes: Sequence[str], reference: Reference, output: DetectorOutput
) -> None:
    for label in reference.events:
        sweeps.setdefault(label, ThresholdSweep()).events += len(reference.marked(label))
    for column, label in enumerate(classes):
        for span in reference.examined(label):
            frames, edges = output.between(*span)
            sweeps[label].add(frames[:, column], edges, reference.marked(label))


def _timelines(stretches: Sequence[Reference], detections: Mapping[str, Sequence[Event]]) -> list[Excerpt]:
    """Show parts around reference events that are spread evenly over the corpus, and so not picked for their looks."""
    events = [(stretch, event) for stretch in stretches for event in sorted(stretch.targets.events)]
    if not events:
        return []
    typical = statistics.median(event.offset - event.onset for _, event in events)
    longest = max(SHORTEST_TIMELINE, TIMELINE_EVENT_LENGTHS * typical)
    timelines: list[Excerpt] = []
    for number in range(TIMELINES):
        stretch, event = events[(2 * number + 1) * len(events) // (2 * TIMELINES)]
        onset = max(stretch.onset, min(event.onset - longest / 2, stretch.offset - longest))
        offset = min(stretch.offset, onset + longest)
        if timelines and timelines[-1].recording == stretch.recording and timelines[-1].offset > onset:
            continue
        whole = Timeline(stretch.targets.events).between(stretch.onset, stretch.offset)  # none runs on for ever
        sides = whole, stretch.judged(Timeline(detections[stretch.recording]))
        marked, detected = ([each for each in side if each.onset < offset and each.offset > onset] for side in sides)
        timelines.append(Excerpt(stretch.recording, onset, offset, marked, detected))
    return timelines
