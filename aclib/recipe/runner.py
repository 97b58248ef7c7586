"""One step of a recipe: skipped if current, and otherwise run once, with a log."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

from aclib.core.errors import AclibError
from aclib.io.atomic import binary_output
from aclib.parallel.dispatch import open_jobs
from aclib.recipe.lanes import take_lane
from aclib.recipe.settings import library_versions, options_of
from aclib.recipe.stamps import Origin, Stamp, fingerprint, last_stamp, read_stamp, substance, write_stamp
from aclib.recipe.workspace import Workspace, locked

LOG_START = "# aclib "
CORPUS_STAGES = ("download", "make-demo-corpus")
WHOLE_CORPUS_STAGES = ("extract-feats",)  # every lane waits for these
COMPUTING_STAGES = (
    "rbm-pretrain", "nnet-train", "nnet-forward", "cross-forward", "calibrate", "gmm-ubm-train", "gmm-ubm-adapt",
    "gmm-llr",
)  # fmt: skip


@dataclass(frozen=True)
class RecipeStep:
    output: Path
    log: Path
    command: Sequence[str]  # an aclib stage with its arguments
    more_inputs: Sequence[Path] = ()  # besides every argument that names a file
    from_stdout: bool = False
    quick: bool = False

    @property
    def stage(self) -> str:
        return self.command[0]

    def origin(self) -> Origin:
        files = [Path(word) for word in self.command[1:] if os.sep in word and os.path.exists(word)]
        inputs = [file for file in files if file != self.output]
        return Origin.of(self.output, self.command, [*inputs, *self.more_inputs], self.quick)


def run_step(step: RecipeStep) -> None:
    """Run the step unless its output is current. Within an experiment, models that it outdates are moved aside."""
    output = step.output
    workspace = Workspace.around(output)
    if workspace and step.stage == "prepare-data":
        with workspace.alone():
            workspace.check_pages()  # now, and not after hours of training
    with locked(output) as lock:
        origin = step.origin()
        if _is_up_to_date(step, origin):
            _say(f"up to date: {output}")
            return
        _check_log(step.log)
        old = last_stamp(output)
        old_substance = old and (old.substance or substance(output))
        if workspace:
            workspace.before_step(output, origin)
            if workspace.bring_back(output, origin):
                return
            # Another version may have left no receipt, without which the stage would not replace its output.
            is_guarded = output.suffix != ".h5" and step.stage not in CORPUS_STAGES
            if old and not old.is_of_this_version and is_guarded and output.exists():
                workspace.set_aside(output)

        _say(f"{step.stage}: {output}")
        seconds = _run_in_lane(step, lock)
        options, libraries = options_of(step.command), library_versions()
        new = Stamp(origin, fingerprint(output), seconds, substance(output), options, libraries)
        if workspace and old and old.made_from != origin and old_substance != new.substance:
            workspace.after_change(output)
        write_stamp(output, new)


def _is_up_to_date(step: RecipeStep, origin: Origin) -> bool:
    stamp = read_stamp(step.output)
    if stamp and step.stage in CORPUS_STAGES:
        return stamp.made_from.command == origin.command  # an upgrade is no reason to fetch gigabytes again
    return stamp is not None and stamp.is_of_this_version and stamp.made_from == origin


def _check_log(log: Path) -> None:
    if log.is_file():
        with log.open("rb") as file:
            if file.read(len(LOG_START)) not in (b"", LOG_START.encode()):
                raise AclibError(f"{log}: will not replace it, as it is not a log of aclib's; name another")


def _run_in_lane(step: RecipeStep, lock: IO[bytes]) -> float:
    """Run the stage, here or on the cluster, and return the seconds that it took."""
    step.log.parent.mkdir(parents=True, exist_ok=True)
    step.log.write_bytes(b"")
    with ExitStack() as stack:
        lane = stack.enter_context(take_lane(whole_machine=step.stage in WHOLE_CORPUS_STAGES))
        stdout = stack.enter_context(binary_output(step.output)).fileno() if step.from_stdout else None
        started = time.monotonic()
        if (scheduler := os.environ.get("ACLIB_SCHEDULER")) and step.stage in COMPUTING_STAGES:
            status = _run_on_cluster(scheduler, step.command, step.log)
            os.listdir(step.output.parent)  # which makes a network file system look again
        else:
            # The stage holds the lock too, in case it outlives us.
            status = _run(step.command, step.log, lane, stdout, [lock.fileno()])
        if status:
            raise AclibError(f"{step.stage} failed with status {status}; its log is {step.log}")
    return time.monotonic() - started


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
        log.write(f"{LOG_START}{shlex.join(command)}\n# started {datetime.now().astimezone():%F %T %Z}\n")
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
