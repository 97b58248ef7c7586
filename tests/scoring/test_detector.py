import sys
import tracemalloc
import types

import numpy as np
import pytest
from scipy.special import expit

from aclib.core.errors import AclibError
from aclib.core.events import Event
from aclib.core.targets import Targets
from aclib.corpus.datadir import Stretch
from aclib.scoring.detection import count_detections, detection_scores
from aclib.scoring.detector import DetectorOutput, score_detector
from aclib.scoring.psds import CURVE_LEVELS, THRESHOLDS
from aclib.scoring.scores import DetectionCounts, Scores

CLASSES = ["a", "b", "c"]
SHIFT = 0.25


def stretch(recording, onset, offset, events=(), **targets):
    return Stretch(
        recording, recording, onset, offset, (), Targets(tuple(Event(*event) for event in events), **targets)
    )


@pytest.fixture(scope="module")
def oracles():
    # Their helper library imports pkg_resources, which setuptools no longer has, for a check that we never call.
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "pkg_resources", types.ModuleType("pkg_resources"))
        import sed_eval
        import sed_scores_eval

        # From pandas 3 on, a table's arrays are read-only, which this compiled function refuses.
        module = sed_scores_eval.base_modules.statistics
        curves = module.onset_offset_curves
        patch.setattr(module, "onset_offset_curves", lambda scores, *rest: curves(scores.copy(), *rest))
        yield sed_eval.sound_event, sed_scores_eval


def scenes(seed, recordings=6, frames=240):
    """Synthetic stretches, and a noisy detector's outputs for them."""
    random = np.random.default_rng(seed)
    times = SHIFT * (np.arange(frames) + 0.5)
    stretches, outputs = [], []
    for number in range(recordings):
        events, logits = [], random.normal(-3, 1.5, (frames, len(CLASSES)))
        for column, label in enumerate(CLASSES):
            for slot in np.flatnonzero(random.random(frames // 20) < 0.3 * (number % 3 != column)):
                onset = round(5 * slot + random.uniform(0, 2), 3)
                offset = round(onset + random.uniform(0.2, 2.9), 3)
                events.append((onset, offset, label))
                logits[(times > onset) & (times < offset), column] += random.uniform(2, 8)
        probabilities = expit(logits)
        detected = [
            Event(SHIFT * first, SHIFT * end, label)
            for label, on in zip(CLASSES, probabilities.T > 0.5, strict=True)
            for first, end in np.flatnonzero(np.diff(on, prepend=False, append=False)).reshape(-1, 2).tolist()
        ]
        stretches.append(stretch(f"r{number}", 0, frames * SHIFT, events))
        outputs.append(DetectorOutput(f"r{number}", detected, probabilities, 0, SHIFT))
    return stretches, outputs


def oracle_inputs(library, stretches, outputs, change=lambda probabilities: probabilities):
    table = library.base_modules.scores.create_score_dataframe
    edges = SHIFT * np.arange(len(outputs[0].probabilities) + 1)
    scores = {output.recording: table(change(output.probabilities), edges, CLASSES) for output in outputs}
    truth = {each.recording: [(e.onset, e.offset, e.label) for e in each.targets.events] for each in stretches}
    return scores, truth


@pytest.mark.parametrize("seed", range(3))
def test_psds_and_curves_agree_with_sed_scores_eval(oracles, seed):
    def rounded_down(probabilities):
        return THRESHOLDS[np.searchsorted(THRESHOLDS, probabilities, "right") - 1]

    library, criteria = oracles[1].intersection_based, {"dtc_threshold": 0.7, "gtc_threshold": 0.7}
    stretches, outputs = scenes(seed)
    found = score_detector(stretches, CLASSES, iter(outputs))
    durations = {each.recording: each.offset for each in stretches}
    exact = library.psds(*oracle_inputs(oracles[1], stretches, outputs), durations, alpha_st=1, **criteria)[0]
    assert found.overall.psds == pytest.approx(100 * exact, abs=0.5)
    assert 20 < found.overall.psds < 95

    inputs = oracle_inputs(oracles[1], stretches, outputs, rounded_down)
    overall, per_class, *_ = library.psds(*inputs, durations, alpha_st=1, **criteria)
    assert found.overall.psds == pytest.approx(100 * overall)
    statistics, _ = library.accumulated_intermediate_statistics(*inputs, **criteria)
    for label, (changes, counts) in statistics.items():
        assert found.per_class[label].psds == pytest.approx(100 * per_class[label])
        places = np.searchsorted(changes, THRESHOLDS[CURVE_LEVELS])
        assert found.curves[label].found == counts["tps"][places].tolist()
        assert found.curves[label].false == counts["fps"][places].tolist()
        assert found.curves[label].events == counts["n_ref"]


def test_f1_agrees_with_sed_eval(oracles):
    def rows(recording, events):
        return [{"filename": recording, "onset": e.onset, "offset": e.offset, "event_label": e.label} for e in events]

    stretches, outputs = scenes(0)
    found = score_detector(stretches, CLASSES, outputs)
    for name, metrics in (("segment_f1", oracles[0].SegmentBasedMetrics), ("event_f1", oracles[0].EventBasedMetrics)):
        oracle = metrics(CLASSES)
        for each, output in zip(stretches, outputs, strict=True):
            oracle.evaluate(rows(each.recording, each.targets.events), rows(each.recording, output.events))
        assert getattr(found.overall, name) == pytest.approx(100 * oracle.overall_f_measure()["f_measure"])
        for label in CLASSES:
            expected = 100 * oracle.class_wise_f_measure(label)["f_measure"]
            assert getattr(found.per_class[label], name) == pytest.approx(expected)


def test_only_examined_time_counts():
    stretches = [
        stretch("r", 900, 1800, [(1000, 1002, "a")], unexamined=(Event(1350, 1800, "b"),)),
        stretch("r", 2700, None, tags=("b",)),
    ]
    detected = [
        Event(10, 11, "a"),  # before the stretches
        Event(1000, 1002, "a"),  # right
        Event(1001.5, 1003, "a"),  # unmatched, but no false alarm
        Event(1000, 1002, "b"),  # a false alarm
        Event(1349, 1400, "b"),  # mostly unexamined
        Event(1799, 2701, "a"),  # a false alarm in each stretch
        Event(3000, 3001, "b"),  # where only a tag is known
    ]
    counts = count_detections(stretches, {"r": detected, "other": detected}, durations={"r": 3600})
    assert counts == {"a": DetectionCounts(1, 4, 1, 2, 5, 2, 2, 0.5), "b": DetectionCounts(0, 1, 0, 0, 2, 0, 1, 0.125)}
    scores = detection_scores(counts)
    assert [scores.per_class[label].false_alarms_per_hour for label in "ab"] == [4, 8]
    assert scores.overall.false_alarms_per_hour == 12
    assert scores.overall.event_f1 == pytest.approx(100 / 3)


def test_frames_outside_the_examined_time_cost_no_psds():
    probabilities = np.zeros((100, 1))
    probabilities[[*range(10), *range(30, 40), *range(60, 70), *range(90, 100)]] = 0.9
    output = DetectorOutput("r", [], probabilities, 100.0, 0.1)
    unexamined = (Event(106, 107, "a"),)
    for more, psds in ((unexamined, 100), ((), 0)):
        found = score_detector([stretch("r", 102, 108, [(103, 104, "a")], unexamined=more)], ["a"], [output])
        assert found.overall.psds == psds


def test_nothing_of_the_reference_is_dropped():
    output = DetectorOutput("r", [Event(0, 1, "a")], np.array([[0.9], [0.1], [0.1]]), 0, 1)
    found = score_detector([stretch("r", 0, 3, [(0, 1, "a"), (1, 2, "z")])], ["a"], [output])
    assert (found.per_class["z"].event_f1, found.per_class["z"].psds, found.per_class["a"].psds) == (0, 0, 100)
    with pytest.raises(AclibError, match="nothing for lost"):
        score_detector([stretch("lost", 0, 3)], ["a"], [output])


def test_the_json_form_keeps_everything():
    stretches, outputs = scenes(0)
    found = score_detector(stretches, CLASSES, outputs)
    assert Scores.from_json(found.to_json()) == found
    assert len(found.timelines) == 4
    assert all(timeline.reference and timeline.detected for timeline in found.timelines)


def test_memory_holds_no_more_than_one_recordings_frames():
    random = np.random.default_rng(0)
    stretches = [stretch(str(number), 0, None, [(5, 6, "a")]) for number in range(30)]
    outputs = (DetectorOutput(each.recording, [], random.random((4000, 3)), 0, 0.04) for each in stretches)
    tracemalloc.start()
    score_detector(stretches, CLASSES, outputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 4000 * 3 * 8 / 2


def test_joined_scores_keep_the_classes_of_their_confusion_matrix():
    of_clips = Scores(classes=["background", "owl"], clip_confusion=[[3, 1], [0, 2]])
    of_recordings = Scores(classes=["owl"])
    assert (of_clips | of_recordings).classes == (of_recordings | of_clips).classes == ["background", "owl"]
