import numpy as np
import pytest
from scipy.special import expit, log_expit, logsumexp

from aclib.backend.ops.scenes import SpanKind
from tests.support.gradients import assert_close, assert_zero_padding, numerical_gradient

POSITIVE_WEIGHT, TAG_WEIGHT = 3.0, 0.7


def scene_loss(logits, targets):
    """From the definition, for one scene's `(times, classes)`."""
    timed = -POSITIVE_WEIGHT * targets * log_expit(logits) - (1 - targets) * log_expit(-logits)
    total = timed[targets >= 0].sum()
    for column, is_tagged in zip(logits.T, targets.T == SpanKind.TAGGED, strict=True):
        if is_tagged.any():
            logs = log_expit(column[is_tagged])
            total -= TAG_WEIGHT * len(logs) * (logsumexp(2 * logs) - logsumexp(logs))
    if (targets == SpanKind.TAGGED).any():
        absent = expit(logits[:, ~targets.any(axis=0)])
        total -= TAG_WEIGHT * len(logits) * np.log1p(-np.square(absent).sum(axis=0) / absent.sum(axis=0)).sum()
    return total / len(logits)


def run_loss(backend, logits, targets):
    """Return the gradient on the device, and each scene's loss."""
    scenes, times, classes = logits.shape
    delta, totals = backend.upload(np.ones((scenes * times, classes)), fp32=False), backend.upload(np.ones(scenes))
    arrays = (backend.upload(each.reshape(-1, classes)) for each in (logits, targets))
    backend.losses.binary_cross_entropy(*arrays, times, POSITIVE_WEIGHT, TAG_WEIGHT, delta, totals)
    return delta, backend.download(totals) - 1


def test_the_sigmoid_takes_any_logit(backend):
    values = np.random.default_rng(0).normal(0, 5, (7, 35))
    values[0, :4] = -1000, 1000, -np.inf, -88.5
    backend.losses.sigmoid(logits := backend.upload(values))
    np.testing.assert_allclose(backend.download(logits), expit(values), rtol=1e-5, atol=1e-30)
    assert_zero_padding(logits)


@pytest.mark.parametrize(("shape", "centre"), [((3, 40, 1), 0), ((2, 5, 9), -4), ((2, 6, 2), -200), ((2, 6, 2), 60)])
def test_the_loss_and_its_gradient_for_every_kind_of_target(backend, shape, centre):
    random = np.random.default_rng(0)
    logits = random.normal(centre, 3, shape).astype(np.float32).astype(float)
    targets = random.choice([0, 0, 0.25, 1, SpanKind.UNEXAMINED, SpanKind.TAGGED, SpanKind.TAGGED], shape)
    delta, losses = run_loss(backend, logits, targets)
    np.testing.assert_allclose(losses, list(map(scene_loss, logits, targets)), rtol=1e-5)
    expected = numerical_gradient(lambda: sum(map(scene_loss, logits, targets)), logits, step=1e-4)
    assert_close(backend, delta, expected.reshape(delta.shape))
    assert not backend.download(delta)[targets.reshape(delta.shape) == SpanKind.UNEXAMINED].any()
    assert_zero_padding(delta)


def test_one_false_frame_costs_as_much_as_a_missed_tag(backend):
    logits, targets = (
        np.random.default_rng(0).normal(-7, 1, (2, 40, 3)).astype(np.float32).astype(float),
        np.zeros((2, 40, 3)),
    )
    logits[:, 5, :2] = 3
    targets[0, :, 0] = SpanKind.TAGGED
    delta, losses = run_loss(backend, logits, targets)
    np.testing.assert_allclose(losses, list(map(scene_loss, logits, targets)), rtol=1e-4)
    assert losses[0] > 1 > losses[1]  # the second scene has no tag, so its frames count one by one
    expected = numerical_gradient(lambda: sum(map(scene_loss, logits, targets)), logits, step=1e-4)
    assert_close(backend, delta, expected.reshape(delta.shape), fp32=1e-4)


def test_a_tag_lifts_frames_however_unlikely_they_are(backend):
    delta, losses = run_loss(backend, np.full((1, 8, 1), -500.0), np.full((1, 8, 1), SpanKind.TAGGED))
    assert losses == pytest.approx([500 * TAG_WEIGHT])
    assert_close(backend, delta, np.full((8, 1), -TAG_WEIGHT / 8))


def test_six_hundred_classes(backend):
    random = np.random.default_rng(0)
    logits, targets = random.normal(-4, 3, (2, 4, 600)), random.choice([0, 1, -1, -2], (2, 4, 600))
    np.testing.assert_allclose(run_loss(backend, logits, targets)[1], list(map(scene_loss, logits, targets)), rtol=1e-5)


@pytest.mark.parametrize("target", [0, 1, SpanKind.TAGGED])
def test_divergence_shows_in_the_loss(backend, target):
    _, losses = run_loss(backend, np.array([[[0], [np.nan]], [[0], [0]]]), np.full((2, 2, 1), target))
    assert np.isfinite(losses).tolist() == [False, True]
