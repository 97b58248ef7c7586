"""The commands: `aclib`, and every stage under its own name."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from aclib import __version__

# Installed under their own names, and as `aclib STAGE`.
STAGES = (
    "prepare-data",
    "split-data",
    "extract-feats",
    "append-deltas",
    "normalize-feats",
    "normalize-level",
    "splice-dct",
    "sparse-splice",
    "pool-stats",
    "rbm-pretrain",
    "nnet-train",
    "nnet-forward",
    "gmm-ubm-train",
    "gmm-ubm-adapt",
    "gmm-llr",
    "score",
    "score-events",
    "classify",
    "detect",
    "convert-feats",
)
TOOLS = (
    "info",
    "plot",
    "export",
    "calibrate",
    "score-detector",
    "cross-forward",
    "combine-data",
    "prepare-negatives",
    "recipe",
    "cluster",
    "download",
    "make-demo-corpus",
    "make-demo-scene",
    "run-step",
    "label-kind",
    "top-classes",
    "best-model",
    "link-best",
    "results",
)
BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*STAGES, *TOOLS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name) if cmd_name in STAGES + TOOLS else None


def load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"aclib.cli.{name.replace('-', '_')}").command
    return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="aclib %(version)s")
def aclib() -> None:
    """Learn to recognise sounds in recordings and videos.

    \b
    Example:
      aclib recipe custom --corpus my-sounds/
    """


def _find_room_for_kernels() -> None:
    """Numba refuses to run, also within librosa, where it can cache neither in the package nor for the user."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    folders = (Path(__file__).parent, cache if os.path.exists(cache) else cache.parent)
    if "NUMBA_CACHE_DIR" not in os.environ and not any(os.access(folder, os.W_OK) for folder in folders):
        import atexit
        import tempfile

        room = tempfile.TemporaryDirectory(prefix="aclib-kernels-")
        os.environ["NUMBA_CACHE_DIR"] = room.name
        atexit.register(room.cleanup)


def run_command() -> None:
    """Run the stage that this program is named after, or else `aclib`."""
    # Stages spread work over --nj threads themselves; BLAS threads on top would oversubscribe the cores.
    os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))
    _find_room_for_kernels()
    name = Path(sys.argv[0]).name
    try:
        (load_command(name) if name in STAGES else aclib).main(prog_name=name if name in STAGES else "aclib")
    finally:
        gc.freeze()  # or Python searches every module for garbage on its way out
