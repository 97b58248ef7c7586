"""One step of a recipe: skipped if current, and otherwise run once, with a log."""

import fcntl
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

from aclib.core.errors import AclibError
from aclib.io.atomic import binary_output
from aclib.parallel.dispatch import open_jobs
from aclib.recipe.lanes import take_lane
from aclib.recipe.stamps import describe, read_stamp, stamp_path, write_stamp

WHOLE_CORPUS_STAGES = ("extract-feats",)  # every lane waits for these
COMPUTING_STAGES = (
    "rbm-pretrain", "nnet-train", "nnet-forward", "cross-forward", "calibrate", "gmm-ubm-train", "gmm-ubm-adapt",
    "gmm-llr",
)  # fmt: skip


@contextmanager
def locked(output: Path) -> Iterator[IO[bytes]]:
    """Runs that share an experiment take turns; the system frees the lock of one that is killed."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.with_name(f".{output.name}.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


def run_step(
    output: Path, log: Path, command: Sequence[str], more_inputs: Sequence[Path], from_stdout: bool, quick: bool
) -> None:
    """`command` is an aclib stage. Its inputs are `more_inputs` and every argument that names a file."""
    with locked(output) as lock:
        named = [Path(word) for word in command[1:] if os.sep in word and os.path.exists(word) and Path(word) != output]
        description = describe(output, command, [*named, *more_inputs]) | {"quick": quick}
        stamp = read_stamp(output)
        if stamp and stamp["made_from"] == description:
            _say(f"up to date: {output}")
            return
        _say(f"{command[0]}: {output}")
        stamp_path(output).unlink(missing_ok=True)
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
        with ExitStack() as stack:
            lane = stack.enter_context(take_lane(whole_machine=command[0] in WHOLE_CORPUS_STAGES))
            stdout = stack.enter_context(binary_output(output)).fileno() if from_stdout else None
            started = time.monotonic()
            if (scheduler := os.environ.get("ACLIB_SCHEDULER")) and command[0] in COMPUTING_STAGES:
                status = _run_on_cluster(scheduler, command, log)
                os.listdir(output.parent)  # which makes a network file system look again
            else:
                # The stage holds the lock too, in case it outlives us.
                status = _run(command, log, lane, stdout, [lock.fileno()])
            if status:
                raise AclibError(f"{command[0]} failed with status {status}; its log is {log}")
        write_stamp(output, description, time.monotonic() - started)


def _run_on_cluster(scheduler: str, command: Sequence[str], log: Path) -> int:
    device = os.environ.get("ACLIB_DEVICE", "auto")
    with open_jobs(1, scheduler) as jobs:
        (status,) = jobs.prepare(partial(_stage_runner, log, device))([command])
    for line in log.read_text("utf-8", "replace").splitlines():
        if not line.startswith("# "):
            _echo(command[0], line)
    return status


def _stage_runner(log: Path, device: str, threads: int) -> Callable[[Iterable[Sequence[str]]], Iterable[int]]:
    settings = {"ACLIB_NJ": str(threads), "ACLIB_DEVICE": device, "ACLIB_SCHEDULER": ""}
    return lambda commands: [_run(command, log, settings) for command in commands]


def _run(
    command: Sequence[str],
    log_path: Path,
    settings: dict[str, str],
    stdout: int | None = None,
    keep: Sequence[int] = (),
) -> int:
    with log_path.open("a", buffering=1, encoding="utf-8", errors="backslashreplace") as log:
        log.write(f"# aclib {shlex.join(command)}\n# started {datetime.now().astimezone():%F %T %Z}\n")
        started = time.monotonic()
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "aclib", *command], env=os.environ | settings, pass_fds=keep,
            stdin=subprocess.DEVNULL, stdout=stdout or log, stderr=subprocess.PIPE, text=True, errors="replace",
        ) as stage:  # fmt: skip
            try:
                for line in stage.stderr or ():
                    log.write(line)
                    _echo(command[0], line)
            except BaseException:
                stage.terminate()
                raise
            finally:
                seconds, status = time.monotonic() - started, stage.wait()
                log.write(
                    f"# ended {datetime.now().astimezone():%F %T %Z} after {seconds:.1f} s with status {status}\n"
                )
    return status


def _echo(stage: str, line: str) -> None:
    _say("    " + line.rstrip().removeprefix(f"{stage}: "))


def _say(line: str) -> None:
    sys.stderr.write(line + "\n")  # in one piece, since other lanes write too
