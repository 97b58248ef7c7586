"""Clusters through a batch system whose commands are mocks."""

import os
import sys

import psutil
import pytest

from aclib.parallel.cluster.systems import have_ended
from tests.support.stages import ROOT, assert_same, fake_programs, load, refused, shell

SGE_HEADING = "job-ID  prior   name       user         state submit/start at     queue  slots ja-task-ID\n-----\n"
SGE_JOB = "     11 0.50000 dask-worke me         {}    01/02/2027 14:22:08     1\n"


def test_a_cluster_starts_from_an_oddly_named_folder_and_stops_again(corpus, tmp_path):
    (folder := tmp_path / "my lab's $(touch run)").mkdir()
    sbatch = 'cp "$1" job.sh; setsid env -C .. bash "$PWD/job.sh" >job.log 2>&1 & echo "Submitted batch job $!"'
    fake_programs(folder, sbatch=sbatch, scancel='kill -9 -- "-$1"; touch cancelled')
    script = """
        PATH=$PWD:$PATH aclib cluster --config "$1"/conf/cluster/slurm.conf --jobs 1 --cores 1 --host 127.0.0.1 \
          --directive=--gres=gpu:1 \
          bash -c 'extract-feats "$0" far.h5 && echo "$ACLIB_SCHEDULER" && "$1" -c "$2"' "$2"/data "$3" "$4"
    """
    listeners = """if True:
        import os, psutil
        ours = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == os.getcwd()]
        print(*{c.laddr.ip for p in ours for c in p.net_connections() if c.status == "LISTEN"})
    """
    address, *listening = shell(script, ROOT, corpus, sys.executable, listeners, cwd=folder).stdout.split()
    assert (address.rsplit(":", 1)[0], listening) == ("tls://127.0.0.1", ["127.0.0.1"])
    assert_same(load(folder / "far.h5"), load(corpus / "mfcc.h5"))
    assert "#SBATCH --gres=gpu:1" in (folder / "job.sh").read_text()
    assert (folder / "cancelled").exists()
    assert not [*folder.glob(".*"), *tmp_path.rglob("run")]


@pytest.fixture
def mocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return lambda **scripts: fake_programs(tmp_path, **scripts)


def test_a_refused_job_is_one_error(mocks, tmp_path):
    mocks(sbatch="echo no such partition >&2; exit 1")
    message = refused("cluster", "--system", "slurm", "--jobs", 2, "--host", "127.0.0.1", "touch", "ran")
    assert message.rstrip().endswith("cannot start the slurm jobs: no such partition")
    assert {path.name for path in tmp_path.iterdir()} <= {"sbatch", "cluster-logs"}


def test_an_interrupted_cluster_cancels_its_jobs_and_reports_no_success(tmp_path):
    fake_programs(tmp_path, sbatch="echo Submitted batch job 7", squeue="echo 7", scancel="touch cancelled")
    script = 'PATH=$PWD:$PATH aclib cluster --system slurm --host 127.0.0.1 bash -c "$1"'
    assert "interrupted" in shell(script, "sleep 0.2; kill -INT $PPID; exec sleep 60", cwd=tmp_path, status=130).stderr
    assert (tmp_path / "cancelled").exists()


def test_when_every_job_has_ended_the_command_and_its_children_stop(mocks, tmp_path, monkeypatch):
    monkeypatch.setattr("aclib.parallel.cluster.queue.POLL_SECONDS", 0.05)
    monkeypatch.setattr("aclib.parallel.cluster.queue.STOP_SECONDS", 0.5)
    mocks(sbatch="echo Submitted batch job 7", squeue="[[ -s child ]] || echo 7", scancel="")
    waiting = ("bash", "-c", "sleep 60 & echo $! >child; wait")
    assert "every slurm job has failed" in refused("cluster", "--system", "slurm", "--host", "127.0.0.1", *waiting)
    child = int((tmp_path / "child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie"
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("system", "listing", "status", "ended"),
    [
        ("slurm", "111\n11\n", 0, False),
        ("slurm", "111\n", 0, True),
        ("slurm", "", 1, False),
        ("sge", SGE_HEADING + SGE_JOB.format("qw"), 0, False),
        ("sge", SGE_HEADING + SGE_JOB.format("Eqw"), 0, True),
        ("pbs", "\nhead:\n11.head me workq dask-work* -- 1 8 15gb 04:00 Q --\n", 0, False),
    ],
)
def test_jobs_have_ended_only_if_the_batch_system_says_so(mocks, system, listing, status, ended):
    mocks(**dict.fromkeys(("squeue", "qstat"), f"printf %s '{listing}'; exit {status}"))
    assert have_ended(system, {"11", "12"}) == ended
