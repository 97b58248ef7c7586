import numpy as np
import pytest

from aclib.backend.ops.conv import FIXED_ONE
from aclib.backend.ops.scenes import (
    EVERY_CLASS,
    NO_NOISE,
    Scene,
    SceneCrop,
    SceneSources,
    Span,
    SpanKind,
    crops_of,
    empty_scenes,
)
from tests.support.gradients import assert_close, assert_zero_padding, plain_clock, rounded

MEAN, SCALE = -1.5, 0.4


def gain(row, column, bands):
    angles = np.linspace(0, np.pi, bands)
    return np.exp(sum(row[column + k] * np.cos(k * angles) for k in range(4)) / FIXED_ONE)


def mixed(frames, noise, spans, scene, times, stride, classes):
    """One scene's image and targets, from the definition."""
    bands = frames.shape[1]
    power = np.full((times, bands), np.exp(scene[Scene.LOG_FLOOR] / FIXED_ONE))
    if scene[Scene.NOISE_ROW] != NO_NOISE:
        rows = (scene[Scene.NOISE_ROW] + np.arange(times)) % len(noise)
        power += noise[rows] * gain(scene, Scene.NOISE_CURVE, bands)
    covered = {kind: np.zeros((times, classes), bool) for kind in SpanKind}
    for crop in crops_of(scene[None])[0].tolist():
        for time in range(times if crop[SceneCrop.LENGTH] else 0):
            row = crop[SceneCrop.OFFSET] + time * crop[SceneCrop.SPEED] // FIXED_ONE
            if not crop[SceneCrop.REPEATS] and row not in range(crop[SceneCrop.LENGTH]):
                continue
            row = crop[SceneCrop.FIRST_ROW] + row % crop[SceneCrop.LENGTH]
            shifted = frames[row].take(np.arange(bands) + crop[SceneCrop.BAND_SHIFT], mode="clip")
            power[time] += shifted * gain(crop, SceneCrop.CURVE, bands)
            for first, end, label, kind in spans[crop[SceneCrop.FIRST_SPAN] : crop[SceneCrop.END_SPAN]].tolist():
                covered[kind][time, slice(None) if label == EVERY_CLASS else label] |= first <= row < end
    image = (np.log(power) - MEAN) * SCALE
    image[scene[Scene.TIME_MASK] : scene[Scene.TIME_MASK + 1]] = 0
    image[:, scene[Scene.BAND_MASK] : scene[Scene.BAND_MASK + 1]] = 0
    shares = {kind: each.reshape(-1, stride, classes).mean(axis=1) for kind, each in covered.items()}
    present, tagged, unexamined = (shares[kind] for kind in (SpanKind.PRESENT, SpanKind.TAGGED, SpanKind.UNEXAMINED))
    return image, np.select([present > 0, tagged > 0, unexamined > 0], [present, -2, -1], 0)


def random_scenes(random, count, times, bands, noise_rows):
    """Crops of the first 200 rows, with ranges among 30 spans."""
    order = empty_scenes(count)
    order[:, Scene.NOISE_ROW] = np.where(np.arange(count) % 2, random.integers(0, noise_rows, count), NO_NOISE)
    order[:, Scene.NOISE_CURVE : Scene.NOISE_CURVE + 4] = random.integers(-900, 900, (count, 4))
    order[:, Scene.LOG_FLOOR] = random.integers(-9000, 0, count)
    for column, size in ((Scene.TIME_MASK, times), (Scene.BAND_MASK, bands)):
        order[:, column] = random.integers(0, size, count)
        order[:, column + 1] = order[:, column] + random.integers(0, 1 + size // 3, count)
    crops = crops_of(order)
    for column, choices in {
        SceneCrop.FIRST_ROW: range(140),
        SceneCrop.LENGTH: [0, 1, 7, 30, 60],
        SceneCrop.OFFSET: range(-20, 25),
        SceneCrop.REPEATS: [0, 0, 1],
        SceneCrop.SPEED: range(700, 1500),
        SceneCrop.BAND_SHIFT: [-50, -2, -1, 0, 1, 3, 50],
        **{SceneCrop.CURVE + term: range(-900, 900) for term in range(4)},
        SceneCrop.FIRST_SPAN: range(10),
        SceneCrop.END_SPAN: range(10, 31),
    }.items():
        crops[..., column] = random.choice(choices, crops.shape[:2])
    return order


def gather(backend, frames, noise, spans, order, batch, times, stride, classes):
    """Run a step for each batch, so that a GPU replays the last from a graph, and return its images and targets."""
    arrays = (backend.upload(frames, fp32=False), backend.upload(noise, fp32=False), backend.integers(spans))
    sources, table = SceneSources(*arrays), backend.integers(order)
    clock = plain_clock(backend)
    out = backend.zeros(batch, times, frames.shape[1], 1)
    targets = backend.zeros(batch * times // stride, classes, fp32=True)

    def step():
        backend.scenes.gather_scenes(sources, table, MEAN, SCALE, clock, out, targets)

    backend.repeat(step, len(order) // batch, clock)
    return out, targets


@pytest.mark.parametrize(("bands", "stride", "classes"), [(35, 4, 5), (8, 1, 1), (1, 3, 40)])
def test_scenes_follow_their_definition(backend, monkeypatch, bands, stride, classes):
    monkeypatch.setattr("aclib.backend.cpu.workers.LEAST_WORK_PER_THREAD", 1)
    random, batch, times = np.random.default_rng(0), 9, 24
    frames, noise = (rounded(backend, np.exp(random.normal(-2, 3, (rows, bands)))) for rows in (200, 17))
    starts = random.integers(0, 190, 30)
    labels, kinds = random.integers(EVERY_CLASS, classes, 30), np.resize(list(SpanKind), 30)
    spans = np.stack([starts, starts + random.integers(1, 20, 30), labels, kinds], axis=1).astype(np.int32)
    order = random_scenes(random, 3 * batch, times, bands, len(noise))

    out, targets = gather(backend, frames, noise, spans, order, batch, times, stride, classes)
    scenes = [mixed(frames, noise, spans, scene, times, stride, classes) for scene in order[-batch:]]
    expected = np.concatenate([scene_targets for _, scene_targets in scenes])
    assert {-2, -1, 0, 1} <= set(expected.ravel())
    np.testing.assert_allclose(backend.download(targets), expected, rtol=1e-6)
    assert_close(backend, out, np.array([image for image, _ in scenes])[..., None])
    assert_zero_padding(targets)


def test_a_crop_adds_nothing_beyond_its_piece(backend):
    order = empty_scenes(1)
    crop = crops_of(order)[0, 2]
    crop[[SceneCrop.FIRST_ROW, SceneCrop.LENGTH, SceneCrop.OFFSET, SceneCrop.END_SPAN]] = 4, 3, -1, 1
    spans = np.array([[0, 10, 0, SpanKind.PRESENT]], np.int32)
    out, targets = gather(backend, np.arange(10.0)[:, None], np.ones((1, 1)), spans, order, 1, 6, 2, 1)
    assert_close(backend, out, (np.log([1, 5, 6, 7, 1, 1]).reshape(out.shape) - MEAN) * SCALE)
    assert backend.download(targets).ravel().tolist() == [0.5, 1, 0]


def test_a_corpus_may_have_no_spans(backend):
    order = empty_scenes(1)
    crops_of(order)[0, 0, SceneCrop.LENGTH] = 4
    spans = np.zeros((0, Span.COLUMNS), np.int32)
    _, targets = gather(backend, np.ones((4, 8)), np.ones((1, 8)), spans, order, 1, 4, 2, 3)
    assert not backend.download(targets).any()
