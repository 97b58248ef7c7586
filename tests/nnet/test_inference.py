import numpy as np
import pytest

from aclib.backend.cpu import CpuBackend
from aclib.nnet.step import NetworkStep, record_of, with_output
from aclib.steps.history import History
from tests.support import oracles
from tests.support.networks import CLASSES, Shape, bf16, random_network, relative_error

FRAMES = np.random.default_rng(0).normal(size=(150, 10)).astype(np.float32)
CNN = Shape((), "relu", CLASSES, channels=(8, 16), clip_frames=12, embedding=5)
PLUS = Shape((), "relu", CLASSES, channels=(8, 8, 16), clip_frames=12, peaks=True, silence=1.0)


@pytest.mark.parametrize(
    ("shape", "length"),
    [
        (Shape((20, 7), "sigmoid", CLASSES), 150),
        (Shape((20,), "relu", CLASSES, centroid_loss="l2", centroids_only=True), 3),
        *((CNN, length) for length in (1, 5, 12, 150)),
        *((PLUS, length) for length in (3, 150)),
    ],
)
def test_a_model_from_the_cpu_gives_the_oracles_outputs_anywhere(backend, cpu, monkeypatch, shape, length):
    monkeypatch.setattr("aclib.nnet.embedding.ROWS_PER_PASS", 64)
    monkeypatch.setattr("aclib.nnet.embedding.VALUES_AT_ONCE", 1)  # the long clip runs in five stretches
    monkeypatch.setattr("aclib.backend.cuda.conv.PATCH_VALUES_AT_ONCE", 72 * 50)
    network, weights = random_network(cpu, 10, shape)
    heard = FRAMES[:length][FRAMES[:length].max(axis=1) > (shape.silence or -np.inf)]
    x = (heard - weights["input_mean"]) * weights["input_scale"]
    if shape.channels:
        x = x[np.arange(max(len(x), 12)) % len(x)][None, :, :, None]
    embeddings = oracles.embed(shape, weights, x, training=False)
    for output, expected in (
        ("embeddings", embeddings),
        ("posteriors", np.exp(oracles.log_posteriors(shape, weights, embeddings))),
    ):
        found = NetworkStep(with_output(record_of(network, History()), output), backend).apply(FRAMES[:length])
        assert found.shape == expected.shape
        assert relative_error(found, expected) < (0.03 if bf16(backend) else 1e-4)


def test_a_clips_result_does_not_depend_on_earlier_clips(backend, cpu):
    step = NetworkStep(record_of(random_network(cpu, 10, CNN)[0], History()), backend)
    alone = step.apply(FRAMES[:13])
    step.apply(100 * FRAMES[:40])
    np.testing.assert_array_equal(step.apply(FRAMES[:13]), alone)


@pytest.mark.parametrize("shape", [CNN, PLUS])
def test_a_batch_of_windows_and_a_brief_process_agree_with_single_clips(backend, cpu, monkeypatch, shape):
    monkeypatch.setattr("aclib.backend.cpu.numpy_block.VALUES_AT_ONCE", 4000)
    record, clips = record_of(random_network(cpu, 10, shape)[0], History()), [FRAMES[:12], FRAMES[20:25], FRAMES[30:41]]
    brief = NetworkStep(record, CpuBackend(1, brief=True))
    expected = np.concatenate([brief.apply(clip) for clip in clips])
    assert relative_error(NetworkStep(record, backend).summarize(clips), expected) < (0.03 if bf16(backend) else 1e-4)
