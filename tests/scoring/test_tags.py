import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, label_ranking_average_precision_score, roc_auc_score

from aclib.core.events import Event
from aclib.core.targets import Targets
from aclib.scoring.tags import score_tags, tag_figures


@settings(max_examples=20)
@given(st.integers(0, 1000), st.sampled_from([1, 6]))
def test_figures_agree_with_scikit_learn_also_with_ties(seed, decimals):
    random = np.random.default_rng(seed)
    present = random.random((30, 5)) < [0.5, 0.3, 0.1, 0.1, 0]
    present[:2] = [[True] * 4 + [False], [False] * 5]
    scores = np.round(random.random(present.shape) + 0.3 * present, decimals)
    found = tag_figures(scores, present, "abcde")
    precisions = 100 * average_precision_score(present[:, :4], scores[:, :4], average=None)
    areas = 100 * roc_auc_score(present[:, :4], scores[:, :4], average=None)
    lwlrap = 100 * label_ranking_average_precision_score(present, scores, sample_weight=present.sum(axis=1))
    assert list(found.per_class) == list("abcd")
    assert [own.map for own in found.per_class.values()] == pytest.approx(precisions)
    assert [own.auc for own in found.per_class.values()] == pytest.approx(areas)
    overall = found.overall
    assert (overall.map, overall.auc, overall.lwlrap) == pytest.approx((precisions.mean(), areas.mean(), lwlrap))
    assert sum(own.lwlrap * own.tagged for own in found.per_class.values()) == pytest.approx(lwlrap * present.sum())


def test_a_clip_that_was_not_examined_for_a_class_does_not_count_against_it():
    scores = np.array([[0.5], [0.9], [0.1]])
    unknown = Targets(unexamined=(Event(0, 1, "a"),))
    assert score_tags(scores, ["a"], [Targets(tags=("a",)), unknown, Targets()]).overall.map == 100
    assert score_tags(scores, ["a"], [Targets(tags=("a",)), Targets(), Targets()]).overall.map == 50


def test_a_class_that_the_model_lacks_counts_as_a_guess():
    targets = [Targets(tags=("a",)), Targets(tags=("z",)), Targets(), Targets()]
    found = score_tags(np.array([[0.9], [0.1], [0.2], [0.3]]), ["a"], targets)
    assert (found.per_class["z"].map, found.per_class["z"].auc, found.overall.map) == (25, 50, 62.5)
