import fcntl
import os
import random
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from aclib.io.model import read_model
from aclib.io.tables import read_table
from tests.support.stages import ROOT, WAIT_SECONDS, assert_same, blobs, load, refused, run, save, shell, started

OLD = {"k0": np.ones((2, 50), np.float32)}
NEW = {f"k{n}": np.full((200, 50), n, np.float32) for n in range(150)}
WRITERS = {"out.h5": "out.h5", "ark,t:out": "ark:out", "ark,scp:out,out.scp": "ark:out", "htk:out": "htk:out"}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wait_until(condition, process):
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_children_take_signals_that_the_test_run_was_told_to_ignore():
    script = "from tests.support.stages import shell; print(shell('trap -p INT HUP QUIT TERM').stdout, end='')"
    assert shell('trap "" INT HUP QUIT TERM; "$1" -c "$2"', sys.executable, script, cwd=ROOT).stdout == ""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("target", WRITERS)
def test_a_writer_stopped_midway_leaves_the_earlier_output(tmp_path, target, how):
    save(target, OLD)
    data = (tmp_path / save("ark:in", NEW)[4:]).read_bytes()
    before = set(os.listdir())
    with started("convert-feats", "ark:-", target, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(data[: random.Random(f"{target}{how}").randrange(len(data) // 10, len(data))])
        process.stdin.flush()
        process.send_signal(how)
        assert process.wait(WAIT_SECONDS) != 0
        assert b"Traceback" not in process.stderr.read()
    assert_same(load(WRITERS[target]), OLD)
    assert how == signal.SIGKILL or set(os.listdir()) == before
    run("convert-feats", "ark:in", target)
    assert_same(dict(sorted(load(WRITERS[target]).items())), dict(sorted(NEW.items())))
    assert set(os.listdir()) == before


@pytest.mark.parametrize(
    ("target", "room"), [*((target, 20_000) for target in WRITERS), ("out.h5", 1000), ("out.h5", 6_036_000)]
)
def test_a_full_disk_is_one_error_and_leaves_the_earlier_output(target, room):
    save(target, OLD)
    save("in.h5", NEW)
    before = set(os.listdir())
    result = shell(
        'convert-feats in.h5 "$1"',
        target,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "cannot write" in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert_same(load(WRITERS[target]), OLD)
    assert set(os.listdir()) == before


@pytest.mark.skipif(not hasattr(os, "SCHED_BATCH"), reason="needs Linux's scheduler")
def test_a_ctrl_c_that_comes_with_part_of_a_matrix_is_not_slept_through():
    """The reader shares our core and never displaces us, so the bytes and the signal reach it together."""
    reader = """if True:
        import os, sys
        from aclib.io.binary import read_exactly
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        print(flush=True)
        read_exactly(sys.stdin.buffer, 100_000)
    """
    cores = os.sched_getaffinity(0)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with started(sys.executable, "-c", reader, cwd=ROOT, bufsize=0, **pipes) as process:
            process.stdout.readline()
            time.sleep(0.2)
            process.stdin.write(bytes(5000))
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT
    finally:
        os.sched_setaffinity(0, cores)


def test_a_stage_whose_producer_died_fails(tmp_path):
    save("in.h5", NEW)
    result = shell("convert-feats in.h5 - | head -c 3000000 | sparse-splice - out.h5", status=1)
    assert "failed or was killed" in result.stderr
    assert "wrote nothing" in shell("true | splice-dct - out.h5", status=1).stderr
    assert not (tmp_path / "out.h5").exists()


@pytest.mark.parametrize("target", ["-", "tsv:-", "ark:-"])
def test_a_stage_whose_consumer_left_exits_quietly(target):
    save("in.h5", NEW)
    assert shell('convert-feats in.h5 "$1" | head -c 3 | wc -c', target).stderr == ""


def test_an_archive_can_be_read_while_it_is_locked_and_replaced():
    save("a.h5", NEW)
    with open("a.h5", "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        reader = read_table("a.h5")
    save("a.h5", OLD)
    assert_same({utterance.key: utterance.frames for utterance in reader.utterances}, NEW)


def test_a_killed_extraction_resumes_without_decoding_again(corpus, tmp_path):
    lines = (corpus / "data/wav.scp").read_text().splitlines()[:12]
    stop = random.Random(0).randrange(3, 10)
    commands = [f"{line.split()[0]} echo >>calls; cat {line.split()[1]} |" for line in lines]
    commands[stop] = commands[stop].replace("echo", "mkdir $PWD/once 2>&- && kill -9 $PPID; echo")
    (tmp_path / "wav.scp").write_text("\n".join(commands))
    shell("extract-feats --allow-commands wav.scp out.h5; exit $?", status=137)
    assert not (tmp_path / "out.h5").exists()
    with (tmp_path / ".out.h5.resume").open("ab") as journal:
        journal.write(b"half of an entry")
    assert f"resuming after {stop} recordings" in shell("extract-feats --allow-commands wav.scp out.h5").stderr
    assert len((tmp_path / "calls").read_text()) == len(lines) + 1
    assert_same(load("out.h5"), dict(list(load(corpus / "mfcc.h5").items())[:12]))
    assert not list(tmp_path.glob(".out*"))


def test_resuming_keeps_the_order_though_recordings_from_all_over_come_first(corpus, tmp_path):
    lines = (corpus / "data/wav.scp").read_text().splitlines()
    key, path = lines[21].split()
    lines[21] = f"{key} mkdir $PWD/once 2>&- && kill -9 $PPID; cat {path} |"
    (tmp_path / "wav.scp").write_text("\n".join(lines))
    shell("extract-feats --allow-commands wav.scp out.h5; exit $?", status=137)
    assert "resuming after" in run("extract-feats", "--allow-commands", "wav.scp", "out.h5").stderr
    assert_same(load("out.h5"), load(corpus / "mfcc.h5"))


def test_training_killed_at_random_moments_gives_the_same_model(tmp_path):
    arguments = ("--hidden", 16, "--max-epochs", 60, "--checkpoint-seconds", 0, *blobs(tmp_path, frames=20))
    run("nnet-train", *arguments, "unbroken.mdl")
    delays, checkpoint = random.Random(0), tmp_path / "a.mdl.checkpoint"
    for _ in range(2):
        saved = checkpoint.exists() and checkpoint.stat().st_mtime_ns
        with started("nnet-train", *arguments, "a.mdl", stderr=subprocess.PIPE) as process:
            wait_until(lambda saved=saved: checkpoint.exists() and checkpoint.stat().st_mtime_ns != saved, process)
            time.sleep(delays.uniform(0, 0.03))
    run("nnet-train", *arguments, "a.mdl")
    assert_same(read_model("a.mdl").last.arrays, read_model("unbroken.mdl").last.arrays)


def test_a_half_replaced_data_directory_is_not_read(corpus, monkeypatch):
    run("split-data", corpus / "data", "split")
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.replace", lambda *paths: signal.raise_signal(signal.SIGINT))
        refused("split-data", "--test-fold", 1, corpus / "data", "split")
    assert "interrupted" in refused("extract-feats", "split/train", "a.h5")


def test_a_network_larger_than_the_machine_is_refused_before_the_system_kills_it(tmp_path, monkeypatch):
    monkeypatch.setattr("aclib.core.scratch.physical_bytes", lambda: 1 << 28)
    assert "out of host memory" in refused("nnet-train", "--hidden", "5000,5000,5000", *blobs(tmp_path), "a.mdl")


def test_too_little_memory_gives_advice(tmp_path):
    arguments = ("--hidden", "60000,60000", *blobs(tmp_path), "a.mdl")
    limit = (resource.RLIMIT_AS, (4 << 30, 4 << 30))
    result = shell('nnet-train "$@"', *arguments, status=1, preexec_fn=lambda: resource.setrlimit(*limit))
    assert "out of host memory; lower" in result.stderr
