"""Each class's threshold and smoothing, from what detectors made of stretches that they never saw."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from aclib.backend.base import Backend
from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.inference.options import Aim
from aclib.inference.rules.each_class.decisions import Setting, event_seconds_of
from aclib.inference.rules.each_class.held_out import Trials, hear
from aclib.inference.rules.rule import HeldOut
from aclib.io.records import StepRecord
from aclib.scoring.scores import DetectionCounts
from aclib.steps.history import Calibration, History

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999)
PEAK_SHARES = (0.3, 0.5, 0.7, 0.85)
SMOOTHING_SHARES = (0.0, 0.25, 0.5)
POINTS_PER_THRESHOLD = 5
# A class with less than this held out shares the setting of all.
COMMON_EVENTS, COMMON_STRETCHES = 40, 10
# Clips of single sounds raise no false alarms unless background is held out too, and would ask for a low threshold.
# Nor do they show how events are shaped, but their sounds were timed across short gaps.
SETTING_OF_CLIPS = Setting(threshold=0.98, peak_share=0.85, min_gap=0.25)
REJECTED_SHARE = 0.2
HIGHEST_FAMILIARITY = 0.6  # a sound over noise is less typical than any clean clip


def calibrated(record: StepRecord, folds: Sequence[HeldOut], backend: Backend, aim: Aim) -> StepRecord:
    history, classes = History.of(record), tuple(record.options["classes"])
    event_seconds = event_seconds_of(history, len(classes))
    heard = hear(folds, classes, backend)
    is_present = np.array([[label in each.stretch.targets.labels for label in classes] for each in heard])
    if not is_present.any():
        raise AclibError("the held-out data holds none of the model's classes, so there is nothing to calibrate on")
    checks_familiarity = record.options.get("familiarity") != "none"
    familiarity = (
        _least_familiarity(Trials(heard, classes, event_seconds, 0), is_present) if checks_familiarity else 0.0
    )
    trials = Trials(heard, classes, event_seconds, familiarity)

    is_timed = any(each.stretch.targets.events for each in heard)
    is_of_clips = not is_timed and any(event_seconds)
    shared = _best_for_events(trials) if is_timed else SETTING_OF_CLIPS if is_of_clips else Setting()
    peaks = np.array([contours[:, 0].max(axis=0) for contours in trials.contours(shared)])
    tag_thresholds = _tag_thresholds(peaks, is_present, aim)
    if is_timed:
        settings = _own_settings(trials, shared, is_present)
    else:
        has_background = (~is_present.any(axis=1)).sum() >= COMMON_STRETCHES
        least = shared.threshold if is_of_clips and not has_background else 0
        settings = [replace(shared, threshold=max(least, threshold)) for threshold in tag_thresholds]
    if aim.false_alarms is not None or (aim.precision is not None and is_timed):
        settings = [_meeting(aim, trials, shared)] * len(classes)

    decisions = tuple(map(Setting.decision, settings, event_seconds, tag_thresholds))
    thresholds = [decision.threshold for decision in decisions]
    log.info("from %d held-out stretches: thresholds of %g to %g", len(heard), min(thresholds), max(thresholds))
    return replace(
        record, history=replace(history, calibration=Calibration(len(heard), familiarity, decisions)).saved()
    )


def _merit(counts: DetectionCounts) -> float:
    figures = counts.figures()
    return (figures.event_f1 or 0) + (figures.segment_f1 or 0)


def _boldness(setting: Setting) -> float:
    """Return the points that a setting must gain. On easy data many do about as well, and a far one leaves no room."""
    return POINTS_PER_THRESHOLD * abs(setting.threshold - Setting().threshold)


def _total(trials: Trials, setting: Setting) -> DetectionCounts:
    """Return the counts of all classes together. Their hours are the same, and count once."""
    counts = trials.tried(setting).values()
    return replace(reduce(add, counts), hours=max(own.hours for own in counts))


def _best_for_events(trials: Trials) -> Setting:
    """Choose the threshold, then how events are shaped, and then the threshold again."""

    def best(settings: Iterable[Setting]) -> Setting:
        return max(settings, key=lambda setting: _merit(_total(trials, setting)) - _boldness(setting))

    setting = best(Setting(threshold) for threshold in THRESHOLDS[::3])
    shapes = itertools.product(SMOOTHING_SHARES, PEAK_SHARES)
    setting = best(replace(setting, smoothing_share=smoothing, peak_share=share) for smoothing, share in shapes)
    return best(replace(setting, threshold=threshold) for threshold in THRESHOLDS)


def _own_settings(trials: Trials, shared: Setting, is_present: np.ndarray) -> list[Setting]:
    """Give each common class the tried setting that adds most to the figures of all."""
    settings = []
    for label, stretches in zip(trials.classes, is_present.sum(axis=0), strict=True):
        own = trials.tried(shared)[label]
        if own.events < COMMON_EVENTS or stretches < COMMON_STRETCHES:
            settings.append(shared)
            continue
        others = reduce(
            add, (counts for name, counts in trials.tried(shared).items() if name != label), DetectionCounts()
        )
        share = own.events / (own.events + others.events)
        merits = {
            setting: _merit(others + counts[label]) - share * _boldness(setting)
            for setting, counts in trials.counts.items()
        }
        settings.append(max([shared, *merits], key=merits.__getitem__))
    return settings


def _meeting(aim: Aim, trials: Trials, shared: Setting) -> Setting:
    """Return the lowest threshold that meets the aim, and above which all others do."""
    met = None
    for threshold in reversed(THRESHOLDS):
        total = _total(trials, replace(shared, threshold=threshold))
        is_precise = aim.precision is None or total.detections - total.false_alarms >= aim.precision * total.detections
        is_quiet = aim.false_alarms is None or total.false_alarms <= aim.false_alarms * total.hours
        if not (is_precise and is_quiet):
            break
        met = replace(shared, threshold=threshold) if total.detections else met
    if met is None:
        raise AclibError("no threshold that still finds anything meets that aim on the held-out data")
    return met


def _tag_thresholds(peaks: np.ndarray, is_present: np.ndarray, aim: Aim) -> list[float]:
    """Both arrays are `(stretches, classes)`."""
    shared = _tag_threshold(peaks, is_present, aim)
    is_common = is_present.sum(axis=0) >= 2 * COMMON_STRETCHES
    return [
        _tag_threshold(peaks[:, number], is_present[:, number], aim) if common else shared
        for number, common in enumerate(is_common)
    ]


def _tag_threshold(peaks: np.ndarray, is_present: np.ndarray, aim: Aim) -> float:
    found = np.array([(peaks >= threshold).sum() for threshold in THRESHOLDS])
    right = np.array([(peaks[is_present] >= threshold).sum() for threshold in THRESHOLDS])
    if aim.precision is not None:
        return THRESHOLDS[int(np.append(right[:-1] >= aim.precision * found[:-1], True).argmax())]
    f1 = right / (found + is_present.sum())
    best = np.flatnonzero(f1 == f1.max())
    return THRESHOLDS[best[len(best) // 2]]  # where several do equally well, the middle one leaves most room


def _least_familiarity(trials: Trials, is_present: np.ndarray) -> float:
    """Return what most held-out sounds reach where their class is likeliest."""
    at_peaks = [
        contours[contours[:, 0, number].argmax(), 2, number]
        for contours, present in zip(trials.contours(Setting()), is_present, strict=True)
        for number in np.flatnonzero(present)
    ]
    return round(float(np.clip(np.quantile(at_peaks, REJECTED_SHARE), 0, HIGHEST_FAMILIARITY)), 4)
