"""What score-events reports: a list of estimated events against the reference."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from aclib.core.events import Event, Seconds
from aclib.core.timeline import Timeline
from aclib.corpus.datadir import Stretch
from aclib.scoring.detection import Reference
from aclib.scoring.events import Timelines, event_based, segment_based


def score_event_list(
    stretches: Sequence[Stretch], estimate: Timelines, segment: Seconds, collar: Seconds, offset_share: float | None
) -> dict[str, Any]:
    """Segment-based and event-based figures. Estimates count only in the time that was examined for their class."""
    true: dict[str, list[Event]] = defaultdict(list)
    found: dict[str, list[Event]] = defaultdict(list)
    for stretch in stretches:
        reference, events = Reference(stretch, math.inf), estimate.get(stretch.recording, ())
        is_all_examined = reference.offset == math.inf and not (stretch.targets.unexamined or stretch.targets.tags)
        true[stretch.recording] += stretch.targets.events
        found[stretch.recording] += events if is_all_examined else reference.judged(Timeline(events))
    return {
        "segment_based": segment_based(true, found, segment),
        "event_based": event_based(true, found, collar, offset_share),
    }
