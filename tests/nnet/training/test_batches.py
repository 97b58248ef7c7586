from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from aclib.corpus.selection import Selection
from aclib.features.splice import SparseSplice
from aclib.io.archive import Archive
from aclib.io.records import Header, Utterance
from aclib.io.tables import write_table
from aclib.nnet.network import Network
from aclib.nnet.training.batches import BatchSource
from aclib.nnet.training.options import TrainingOptions
from aclib.nnet.training.schedules import Newbob
from aclib.nnet.training.supervised import architecture_for
from aclib.nnet.training.trainer import make_clock
from aclib.steps.chain import Chain
from tests.support.networks import Shape
from tests.support.stages import save

MLP = Shape((), "relu", ("0", "1"))


def frames_from(backend, data, *arguments, **settings):
    return BatchSource(Network(backend, data.header.width, MLP.layout(0)), data, data.pieces(), *arguments, **settings)


def crops_from(backend, data, arch, batch_size, crops=1, **shape):
    layout = Shape((), "relu", data.classes, channels=(8,), **shape).layout(data.header.width)
    architecture = architecture_for(TrainingOptions(arch=arch, batch_size=batch_size, augment=False, balance=False))
    settings = replace(architecture.settings(data, layout), crops=crops)
    return architecture.batches(Network(backend, data.header.width, layout), data, settings, 1 << 30)


def selection(folder, lengths, steps=(), rare=2):
    """Each frame holds its utterance's number and its own, in digits that bf16 keeps."""
    matrices = {f"u{u}": np.array([[u, t // 100, t % 100] for t in range(n)]) for u, n in enumerate(lengths)}
    labels = {key: str(int(number % rare == 1)) for number, key in enumerate(matrices)}
    return Selection.of(Archive(save(folder / "a.h5", matrices)), Chain(steps), labels)


def draw_epoch(source, epoch=0):
    backend, inputs, labels = source.backend, [], []
    blocks = source.plan(epoch)
    for block, following in zip(blocks, [*blocks[1:], source.plan(epoch + 1)[0]], strict=True):
        source.load(block, following)
        clock = make_clock(backend, np.zeros(block.steps), 0, 0)
        for _ in range(block.steps):
            drawn = source.draw(clock)
            inputs += backend.download(drawn[0]).astype(int).tolist()
            labels += drawn[1].tolist()
            backend.repeat(lambda: None, 1, clock)
    return inputs, labels


@pytest.mark.parametrize("budget", [1 << 30, 1])
def test_an_epoch_holds_every_frame_with_its_context_and_label(backend, tmp_path, budget):
    lengths = [3500, 7, 120, 1]
    data = selection(tmp_path, lengths, [SparseSplice.create(3, [0, 5])])
    source = frames_from(backend, data, 256, budget, seed=0)
    assert (len(source.plan(0)) > 1) == (budget == 1)
    inputs, labels = draw_epoch(source)
    expected = {
        (u, *divmod(t, 100), u, *divmod(min(t + 5, n - 1), 100)) for u, n in enumerate(lengths) for t in range(n)
    }
    assert set(map(tuple, inputs)) == expected
    assert len(inputs) < len(expected) + 256 * len(source.plan(0))
    assert labels == [row[0] % 2 for row in inputs]


@pytest.mark.parametrize("budget", [1 << 30, 1])
def test_epochs_differ_and_follow_from_the_seed(cpu, tmp_path, budget):
    data = selection(tmp_path, [50] * 6)
    first, second = (frames_from(cpu, data, 10, budget, seed=3) for _ in range(2))
    assert draw_epoch(first, 0) != draw_epoch(first, 1) == draw_epoch(second, 1)


def test_threads_do_not_change_an_epoch(cpu, tmp_path, monkeypatch):
    monkeypatch.setattr("aclib.corpus.selection.VALUES_WORTH_A_THREAD", 1)
    monkeypatch.setattr("aclib.nnet.training.batches.ROWS_PER_UPLOAD", 70)
    data = selection(tmp_path, [50, 3, 200, 1] * 5, [SparseSplice.create(3, [0, 5])])
    alone, threaded = (frames_from(cpu, replace(data, threads=n), 64, 1 << 30, 0) for n in (1, 3))
    assert draw_epoch(alone) == draw_epoch(threaded)


def test_balancing_draws_classes_equally_often(cpu, tmp_path):
    source = frames_from(cpu, selection(tmp_path, [10] * 101, rare=1000), 10, 1 << 30, 0, balance=True)
    assert Counter(draw_epoch(source)[1]) == {0: 100, 1: 100}


def test_short_clips_repeat_and_long_ones_are_cropped(backend, tmp_path):
    images, labels = draw_epoch(crops_from(backend, selection(tmp_path, [3, 8, 29]), "cnn", 5, clip_frames=8))
    times = sorted((image[0][0][0], [frame[2][0] for frame in image]) for image in images)
    assert times[:2] == [(0, [0, 1, 2, 0, 1, 2, 0, 1]), (1, list(range(8)))]
    assert [(u, run[0] // 9, np.diff(run).tolist()) for u, run in times[2:]] == [(2, n, [1] * 7) for n in range(3)]
    assert labels == [image[0][0][0] % 2 for image in images]


def test_newbob_halves_for_good_and_then_stops():
    schedule, states = Newbob(8.0, 20), []
    for gain in (5, 0.5, -1, 3, 0.1, 0.09):
        schedule.review(gain)
        states.append((schedule.rate, schedule.stopped))
    assert states[:5] == [(8, False), (8, False), (4, False), (2, False), (1, False)]
    assert states[5][1]


def test_crops_leave_out_silence_unless_a_clip_has_nothing_else(cpu, tmp_path):
    matrices = {"mixed": np.repeat([[0], [5], [0], [6]], [42, 2, 38, 1], axis=0), "silent": np.ones((3, 1))}
    data = Selection.of(Archive(save(tmp_path / "a.h5", matrices)), Chain(), {"mixed": "0", "silent": "1"})
    images, labels = draw_epoch(crops_from(cpu, data, "cnn-plus", 3, crops=2, clip_frames=4, silence=2))
    assert sorted(zip(labels, np.reshape(images, (-1, 4)).tolist(), strict=True)) == [
        *[(0, [5] * 4)] * 2, *[(0, [6] * 4)] * 2, *[(1, [1] * 4)] * 2
    ]  # fmt: skip


def test_a_short_segment_is_heard_alone_and_in_its_surroundings(cpu, tmp_path):
    frames = np.arange(1, 13, dtype=np.float32)[:, None]
    write_table(str(tmp_path / "a.h5"), Header(1), [Utterance(key, frames, key, margins=(5, 5)) for key in "ab"])
    data = Selection.of(Archive(tmp_path / "a.h5"), Chain(), {"a": "Background", "b": "call"})
    images, labels = draw_epoch(crops_from(cpu, data, "cnn-plus", 10, crops=50, clip_frames=4))
    assert set(zip(labels, map(tuple, np.reshape(images, (-1, 4)).tolist()), strict=True)) == {
        (0, (6, 7, 6, 7)), (1, (6, 7, 6, 7)), (1, (4, 5, 6, 7)), (1, (5, 6, 7, 8)), (1, (6, 7, 8, 9)),
    }  # fmt: skip
