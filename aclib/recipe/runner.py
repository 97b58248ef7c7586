"""One step of a recipe: skipped if current, and otherwise run once, with a log."""

import fcntl
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

from aclib.errors import AclibError
from aclib.io.atomic import binary_output
from aclib.recipe.stamps import describe, read_stamp, stamp_path, write_stamp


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
        with ExitStack() as stack:
            log_file = stack.enter_context(log.open("w", buffering=1, encoding="utf-8", errors="backslashreplace"))
            stdout = stack.enter_context(binary_output(output)) if from_stdout else log_file
            seconds = _run(command, log_file, stdout.fileno(), lock.fileno())
        write_stamp(output, description, seconds)


def _run(command: Sequence[str], log: IO[str], stdout: int, lock: int) -> float:
    log.write(f"# aclib {shlex.join(command)}\n# started {datetime.now().astimezone():%F %T %Z}\n")
    started = time.monotonic()
    # The stage holds the lock too, in case it outlives us.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "aclib", *command],
        stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, pass_fds=[lock], text=True, errors="replace",
    ) as stage:  # fmt: skip
        try:
            for line in stage.stderr or ():
                log.write(line)
                _say("    " + line.rstrip().removeprefix(f"{command[0]}: "))
        except BaseException:
            stage.terminate()
            raise
        finally:
            seconds, status = time.monotonic() - started, stage.wait()
            log.write(f"# ended {datetime.now().astimezone():%F %T %Z} after {seconds:.1f} s with status {status}\n")
    if status:
        raise AclibError(f"{command[0]} failed with status {status}; its log is {log.name}")
    return seconds


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
