"""A real scheduler and real worker processes, on the loopback interface."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from aclib.io.model import read_model
from tests.support.stages import ENVIRONMENT, ROOT, WAIT_SECONDS, assert_same, fake_programs, load, refused, run, shell

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def running_cluster(folder):
    file, settings = (
        folder / "scheduler.json",
        {"env": ENVIRONMENT | {"PYTHONPATH": str(ROOT)}, "stderr": subprocess.DEVNULL},
    )
    shared = [*LOOPBACK, "--scheduler-file", file]
    processes = [subprocess.Popen([*DASK, "scheduler", *shared, "--port", "0"], **settings)]
    try:
        worker = [*DASK, "worker", *shared, "--nthreads", "1", "--no-nanny", "--local-directory", folder]
        processes += [subprocess.Popen(worker, **settings) for _ in range(2)]
        from distributed import Client

        with Client(scheduler_file=file, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.wait(WAIT_SECONDS)


def test_stages_give_the_archives_of_one_process_even_when_a_worker_dies(hierarchy, tmp_path, monkeypatch):
    monkeypatch.setattr("aclib.corpus.extraction.RECORDINGS_PER_TASK", 7)
    monkeypatch.setattr("aclib.inference.forwarding.FRAMES_PER_TASK", 500)
    monkeypatch.chdir(tmp_path)
    mfcc, labels = hierarchy / "mfcc.h5", hierarchy / "train/utt2label"

    def stages(name, *where):
        run("nnet-forward", *where, hierarchy / "hdnn.mdl", mfcc, f"{name}-posteriors.h5")
        run(
            "gmm-ubm-train",
            *where,
            "--components",
            4,
            "--passes",
            3,
            "--memory-budget",
            "100k",
            "--context",
            3,
            mfcc,
            f"{name}.ubm",
        )
        run("gmm-ubm-adapt", *where, f"{name}.ubm", mfcc, labels, f"{name}.mdl")
        run("gmm-llr", *where, f"{name}.mdl", mfcc, f"{name}-ratios.h5")
        return [(tmp_path / f"{name}{ending}").read_bytes() for ending in ("-posteriors.h5", ".mdl", "-ratios.h5")]

    with running_cluster(tmp_path) as address:
        assert stages("far", "--scheduler", address) == stages("near")

        (tmp_path / "bad.scp").write_text("a missing.wav\n")
        assert "missing.wav" in refused("extract-feats", "--scheduler", address, "bad.scp", "bad.h5")

        recipe = 'aclib recipe custom --quick --systems nn --folds 1,2 --corpus "$1" --scheduler "$2"'
        assert shell(recipe, hierarchy / "sounds", address, cwd=tmp_path).stderr.count("cluster: ") == 6
        assert read_model(tmp_path / "exp/custom/nn/fold2/final.mdl").last.history["best_epoch"]

        # The first worker to reach the thirtieth recording kills itself.
        lines = (hierarchy / "data/wav.scp").read_text().splitlines()
        key, path = lines[30].split(maxsplit=1)
        lines[30] = f"{key} mkdir died 2>/dev/null && kill -9 $PPID; cat '{path}' |"
        (tmp_path / "wav.scp").write_text("\n".join(lines))
        run("extract-feats", "--allow-commands", "--scheduler", address, "wav.scp", "far.h5")
        assert "1 workers" in run("extract-feats", "--scheduler", address, path, "one.h5").stderr
    assert_same(load("far.h5"), load(mfcc))

    monkeypatch.setattr("aclib.parallel.cluster.client.CONNECT_SECONDS", 0.2)
    assert "no Dask scheduler answers" in refused("extract-feats", "--scheduler", address, "bad.scp", "bad.h5")


@pytest.mark.parametrize("interrupted", [False, True])
def test_folds_spread_over_the_gpus_that_a_mock_lists(corpus, tmp_path, interrupted):
    fake_programs(tmp_path, **{"nvidia-smi": "echo GPU-a; echo GPU-b"})
    settings = ENVIRONMENT | {"PATH": f"{tmp_path}:{ENVIRONMENT['PATH']}", "ACLIB_NJ": "4", "ACLIB_DEVICE": "auto"}
    settings.pop("CUDA_VISIBLE_DEVICES", None)
    command = [
        "aclib",
        "recipe",
        "custom",
        "--quick",
        "--systems",
        "nn",
        "--folds",
        "1,2",
        "--corpus",
        corpus / "sounds",
    ]
    recipe, seen = psutil.Popen(command, cwd=tmp_path, env=settings, start_new_session=True), set()
    deadline = time.monotonic() + WAIT_SECONDS
    while recipe.poll() is None and len(seen) < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
        for child in (children := recipe.children(recursive=True)):
            try:
                if child.cmdline()[4:5] == ["nnet-train"]:
                    seen.add((child.environ()["CUDA_VISIBLE_DEVICES"], child.environ()["ACLIB_NJ"]))
            except (psutil.Error, KeyError):  # it has just ended
                continue
    assert seen == {("GPU-a", "2"), ("GPU-b", "2")}
    if interrupted:
        os.killpg(recipe.pid, signal.SIGINT)
    assert (recipe.wait(WAIT_SECONDS) != 0) == interrupted
    assert not psutil.wait_procs(children, timeout=20)[1] or all(
        p.status() == "zombie" for p in children if p.is_running()
    )
    assert (tmp_path / "exp/custom/nn/fold1/test.json").exists() != interrupted
