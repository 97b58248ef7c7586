"""How the events that a detector found compare with the reference, within the time that was examined."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from aclib.core.errors import AclibError
from aclib.core.events import Event, Seconds
from aclib.core.timeline import Timeline
from aclib.corpus.datadir import Stretch
from aclib.scoring.events import event_based, segment_based
from aclib.scoring.scores import DetectionCounts, Figures, Scores
from aclib.scoring.spans import TOLERANCE, Spans

# sed_eval's defaults, which are those of score-events too.
SEGMENT_SECONDS = 1.0
COLLAR_SECONDS = 0.2
OFFSET_SHARE = 0.5
NO_TIME = Spans(())


class Reference:
    """A stretch, with its events and its unexamined time sorted by class."""

    def __init__(self, stretch: Stretch, duration: Seconds | None) -> None:
        """A stretch that runs to its recording's end needs that recording's `duration`."""
        offset = duration if stretch.offset is None else stretch.offset
        if offset is None:
            raise AclibError(f"the duration of {stretch.recording} is needed to score it")
        self.recording = stretch.recording
        self.onset = stretch.onset
        self.offset = max(offset, stretch.onset)
        self.targets = stretch.targets
        self.events = by_label(stretch.targets.events)
        self._marked = {label: Spans(events) for label, events in self.events.items()}
        # A tag without times says that the class is there, but not where, so no detection of it can be judged.
        untimed = [Event(self.onset, self.offset, tag) for tag in stretch.targets.tags if tag not in self.events]
        unexamined = by_label([*stretch.targets.unexamined, *untimed])
        self._unexamined = {label: Spans(spans) for label, spans in unexamined.items()}

    def marked(self, label: str) -> Spans:
        """Return the time in which the class is present."""
        return self._marked.get(label, NO_TIME)

    def examined(self, label: str, within: Event | None = None) -> list[tuple[Seconds, Seconds]]:
        """Return the spans in which it is known whether the class is present."""
        span = within or self
        if label not in self._unexamined:
            return [(span.onset, span.offset)]
        looked_at = self._unexamined[label].gaps(span.onset, span.offset)
        # An event that somebody marked is known, even within time that is otherwise not.
        known = [*looked_at, *self.marked(label).within(span.onset, span.offset)]
        return Spans(Event(onset, offset, label) for onset, offset in known).within(span.onset, span.offset)

    def is_false_alarm(self, detection: Event) -> bool:
        marked = self.marked(detection.label)
        return not marked or bool(marked.overlap(detection.onset, detection.offset) <= TOLERANCE)

    def judged(self, detections: Timeline) -> list[Event]:
        """Return the detections that count, cut to the examined time.

        One that overlaps no reference event counts only if at least half of its part in the stretch was examined.
        """
        kept = []
        for inside in detections.between(self.onset, self.offset):
            seconds = inside.offset - inside.onset
            if seconds <= TOLERANCE or not (spans := self.examined(inside.label, inside)):
                continue
            if sum(end - start for start, end in spans) >= seconds / 2 or not self.is_false_alarm(inside):
                kept.append(Event(spans[0][0], spans[-1][1], inside.label, inside.probability))
        return kept


def by_label(events: Iterable[Event]) -> dict[str, list[Event]]:
    grouped = defaultdict(list)
    for event in events:
        grouped[event.label].append(event)
    return dict(grouped)


def count_detections(
    stretches: Sequence[Stretch],
    detections: Mapping[str, Sequence[Event]],
    classes: Iterable[str] = (),
    durations: Mapping[str, Seconds] | None = None,
) -> dict[str, DetectionCounts]:
    """Compare each recording's detections with the stretches of it.

    Counts are returned for `classes`, and for any other that has an event or a detection. `durations` is needed for
    the recordings with a stretch that has no offset.
    """
    references = [Reference(stretch, (durations or {}).get(stretch.recording)) for stretch in stretches]
    marked: dict[str, list[Event]] = defaultdict(list)
    whole: dict[str, list[Event]] = defaultdict(list)
    pieces: dict[str, list[Event]] = defaultdict(list)  # without any unexamined time within a detection
    false_alarms = Counter[str]()
    timelines = {recording: Timeline(events) for recording, events in detections.items()}
    for reference in references:
        recording = reference.recording
        marked[recording] += reference.targets.events
        for detection in reference.judged(timelines.get(recording, Timeline(()))):
            whole[recording].append(detection)
            spans = reference.examined(detection.label, detection)
            pieces[recording] += [Event(*span, detection.label) for span in spans]
            false_alarms[detection.label] += reference.is_false_alarm(detection)
    events = event_based(marked, whole, COLLAR_SECONDS, OFFSET_SHARE)["per_class"]
    segments = segment_based(marked, pieces, SEGMENT_SECONDS)["per_class"]
    hours = _examined_hours(references, sorted({*classes, *events}))
    return {
        label: DetectionCounts(*_tally(events.get(label)), *_tally(segments.get(label)), false_alarms[label], own_hours)
        for label, own_hours in hours.items()
    }


def detection_scores(counts: Mapping[str, DetectionCounts]) -> Scores:
    """Return segment F1, event F1 and false alarms an hour, for each class and with all classes' counts pooled."""
    per_class = {label: own.figures() for label, own in counts.items()}
    # Classes may have been examined for different times, so it is their rates that add up.
    rate = sum(figures.false_alarms_per_hour or 0.0 for figures in per_class.values())
    hours = max((own.hours for own in counts.values()), default=0.0)
    pooled: Figures = sum(counts.values(), DetectionCounts()).figures()
    overall = replace(pooled, false_alarms_per_hour=rate if hours else None, hours=hours)
    return Scores(overall, per_class, counts=dict(counts))


def _examined_hours(references: Sequence[Reference], classes: Sequence[str]) -> dict[str, float]:
    seconds = dict.fromkeys(classes, sum(each.offset - each.onset for each in references))
    for reference in references:
        for label in seconds.keys() & {*reference.targets.tags, *(gap.label for gap in reference.targets.unexamined)}:
            examined = sum(end - start for start, end in reference.examined(label))
            seconds[label] -= reference.offset - reference.onset - examined
    return {label: own / 3600 if own > TOLERANCE else 0.0 for label, own in seconds.items()}


def _tally(rates: Mapping[str, float] | None) -> tuple[int, int, int]:
    """Return the numbers in the reference, in the estimate and in both."""
    if not rates:
        return 0, 0, 0
    reference, estimated = int(rates["reference"]), int(rates["estimated"])
    return reference, estimated, round(rates["f1"] * (reference + estimated) / 200)
