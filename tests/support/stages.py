"""Running stages as users do: in this process where that is enough, and otherwise in a shell."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from aclib.cli.main import load_command
from aclib.io.records import Header, Utterance
from aclib.io.tables import read_table, write_table

ROOT = Path(__file__).parents[2]
ODD = ROOT / "tests" / "odd_files"
ENVIRONMENT = os.environ | {
    "PATH": f"{ROOT / 'bin'}:{os.environ['PATH']}",
    "ACLIB_PYTHON": sys.executable,
    "ACLIB_DEVICE": "cpu",
    "ACLIB_NJ": "1",
}
WAIT_SECONDS = 280  # for any one process; setup.cfg limits each test as a whole


def let_children_take_signals():
    """nohup and `&` make the tests ignore some signals. Children inherit that, whereas a handler is reset for them."""
    signals = (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, signals)
    for number in signals:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else lambda *_: None)


let_children_take_signals()


def invoke(name, *arguments, input=None):
    settings = {name: ENVIRONMENT[name] for name in ("ACLIB_DEVICE", "ACLIB_NJ")}
    return CliRunner().invoke(load_command(name), list(map(str, arguments)), input, settings, catch_exceptions=False)


def run(name, *arguments):
    result = invoke(name, *arguments)
    assert result.exit_code == 0, result.stderr
    return result


def refused(name, *arguments):
    """The messages of a stage that must fail and print no data."""
    result = invoke(name, *arguments)
    assert result.exit_code != 0
    assert result.stdout == ""
    return result.stderr


def shell(script, *arguments, cwd=None, status=0, **settings):
    command = ["bash", "-o", "pipefail", "-c", script, "bash", *map(str, arguments)]
    result = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=WAIT_SECONDS, **settings
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


@contextmanager
def started(*command, **settings):
    """A process that is killed if the block ends before it does, so that a failed test never waits for it."""
    with subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, **settings) as process:
        try:
            yield process
        finally:
            process.kill()


def load(specifier, **settings):
    return {utterance.key: utterance.frames for utterance in read_table(str(specifier), **settings).utterances}


def save(specifier, matrices, sources=None, **header):
    width = len(next(iter(matrices.values()))[0])
    utterances = [Utterance(k, np.asarray(m, np.float32), (sources or {}).get(k, k)) for k, m in matrices.items()]
    write_table(str(specifier), Header(width, **header), utterances)
    return specifier


def assert_same(found, expected, tolerance=0):
    assert list(found) == list(expected)
    for key in expected:
        np.testing.assert_allclose(found[key], expected[key], rtol=0, atol=tolerance)


def write_labels(path, labels):
    path.write_text("".join(f"{key} {label}\n" for key, label in labels.items()))
    return path


def blobs(folder, per_class=(10, 10, 10), frames=40, spread=3.0, width=6, seed=0):
    """An archive and a label file of Gaussian classes."""
    random = np.random.default_rng(seed)
    centres = spread * random.normal(size=(len(per_class), width))
    labels = {f"c{c}-{n}": f"class {c}" for c, count in enumerate(per_class) for n in range(count)}
    matrices = {key: centres[int(label[-1])] + random.normal(size=(frames, width)) for key, label in labels.items()}
    return save(folder / "blobs.h5", matrices), write_labels(folder / "blobs.labels", labels)


def fake_programs(folder, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)
