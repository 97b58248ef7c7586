import tracemalloc

import h5py
import numpy as np
import pytest

from aclib.io.records import Header, Utterance
from aclib.io.tables import read_table, write_table
from tests.support.stages import assert_same, invoke, load, refused, run


@pytest.fixture
def small_blocks(monkeypatch):
    def shrink():
        for name in ("io.rows.MOST_VALUES_HELD", "io.stream.MOST_VALUES_HELD", "io.archive.TRANSFER_BYTES"):
            monkeypatch.setattr(f"aclib.{name}", 20_000)
        for name in ("io.rows.BLOCK_VALUES", "io.stream.PIECE_BYTES", "steps.step.BLOCK_VALUES"):
            monkeypatch.setattr(f"aclib.{name}", 10_000)

    return shrink


def test_a_long_utterance_passes_in_blocks_to_the_same_result(tmp_path, small_blocks):
    frames = np.random.default_rng(0).normal(size=(6000, 14)).astype(np.float32)
    utterances = [Utterance("long", frames, "a", 2.0, (900, 1000)), Utterance("short", frames[:9], "b")]
    write_table(str(tmp_path / "in.h5"), Header(14), utterances)
    run("splice-dct", tmp_path / "in.h5", tmp_path / "whole.h5")
    expected = list(read_table(str(tmp_path / "whole.h5")).utterances)
    small_blocks()
    tracemalloc.start()
    run("splice-dct", tmp_path / "in.h5", tmp_path / "parts.h5")
    run("convert-feats", tmp_path / "parts.h5", f"htk:{tmp_path / 'htk'}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * expected[0].padded[:].nbytes
    assert_same(load(f"htk:{tmp_path / 'htk'}"), {utterance.key: utterance.frames for utterance in expected})
    for found, wanted in zip(read_table(str(tmp_path / "parts.h5")).utterances, expected, strict=True):
        np.testing.assert_array_equal(found.padded[:], wanted.padded[:])

    stream = run("convert-feats", tmp_path / "parts.h5", "-").stdout_bytes
    assert invoke("convert-feats", "-", tmp_path / "piped.h5", input=stream).exit_code == 0
    assert_same(load(tmp_path / "piped.h5"), load(tmp_path / "whole.h5"))


def test_a_late_bad_value_leaves_no_output(tmp_path, small_blocks):
    write_table(str(tmp_path / "in.h5"), Header(14), [Utterance("long", np.zeros((6000, 14), np.float32), "a")])
    with h5py.File(tmp_path / "in.h5", "r+") as file:
        file["data"][5990, 3] = np.nan
    small_blocks()
    assert "long holds a value that is not finite" in refused("append-deltas", tmp_path / "in.h5", tmp_path / "out.h5")
    assert not (tmp_path / "out.h5").exists()
