import multiprocessing
import threading
from pathlib import Path

import numpy as np
import pytest

import aclib

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_model_that_has_been_used_works_in_a_forked_child(monkeypatch):
    monkeypatch.setattr("aclib.backend.cpu.workers.LEAST_WORK_PER_THREAD", 1)
    monkeypatch.setattr("aclib.backend.cpu.dense.ROWS_PER_THREAD", 1)
    model = aclib.load(max(RELEASED.glob("*/mlp.mdl")), "cpu", threads=2)
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, 4 * 16000).astype(np.float32)
    threads_before = set(threading.enumerate())
    expected = model.classify(samples, 16000).label
    assert set(threading.enumerate()) - threads_before, "the parent must have started its pool"

    def classify_again():
        assert model.classify(samples, 16000).label == expected

    child = multiprocessing.get_context("fork").Process(target=classify_again, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
