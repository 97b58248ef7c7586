"""Kaldi's extended file names: a path, `-`, `command |` or `| command`."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from aclib.core.errors import AclibError
from aclib.io.atomic import binary_output

SECONDS_TO_AWAIT_STATUS = 1.0


def is_command(name: str) -> bool:
    return name.rstrip().endswith("|")


def check_command_allowed(name: str, allow_commands: bool) -> None:
    if is_command(name) and not allow_commands:
        raise AclibError(f"`{name}` is a command; give --allow-commands if you trust this file")


@contextmanager
def open_reader(name: str) -> Iterator[IO[bytes]]:
    if name == "-":
        yield sys.stdin.buffer
    elif is_command(name):
        command = name.rstrip()[:-1].strip()
        with _running(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            assert process.stdout
            yield process.stdout
            while process.stdout.read(1 << 16):
                pass
    else:
        with open(name, "rb") as file:
            yield file


@contextmanager
def open_writer(name: str) -> Iterator[IO[bytes]]:
    if name.lstrip().startswith("|"):
        with _running(name.lstrip()[1:].strip(), stdin=subprocess.PIPE, stdout=None) as process:
            assert process.stdin
            yield process.stdin
            process.stdin.close()
    else:
        with binary_output(name) as file:
            yield file


@contextmanager
def _running(command: str, stdin: int, stdout: int | None) -> Iterator[subprocess.Popen[bytes]]:
    # With pipefail, a failure early in the user's own pipeline counts too.
    process = subprocess.Popen(["bash", "-o", "pipefail", "-c", command], stdin=stdin, stdout=stdout)
    try:
        yield process
        _check_status(command, process.wait())
    except (AclibError, BrokenPipeError):
        # A command's failure explains broken data better than the data does.
        with suppress(subprocess.TimeoutExpired):
            _check_status(command, process.wait(SECONDS_TO_AWAIT_STATUS))
        raise
    finally:
        process.kill()
        for pipe in (process.stdin, process.stdout):
            with suppress(BrokenPipeError):
                if pipe:
                    pipe.close()
        process.wait()


def _check_status(command: str, status: int) -> None:
    if status:
        outcome = f"exited {status}" if status > 0 else f"was killed by signal {-status}"
        raise AclibError(f"the command `{command}` {outcome}") from None
