"""One table of aclib beside its peers. The ratio is the fastest peer's time over ours."""

import argparse
import resource
import tempfile
from importlib import import_module
from pathlib import Path

from timing import show_heading

from aclib.backend import select_backend

PARTS = ("features", "training", "epoch", "mixtures", "inference", "commands")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--steps", nargs="+", default=[], help="only these of the training steps")
    parser.add_argument("--data", type=Path, help="a data directory for the commands; the default is synthetic")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--no-pytorch", action="store_true", help="leave PyTorch out, and report peak memory")
    wanted = parser.parse_args()
    backend, exact = (select_backend(wanted.device, precision) for precision in ("auto", "fp32"))
    show_heading(backend.description)
    with tempfile.TemporaryDirectory() as name:
        runs = {
            "features": ("features", ()),
            "training": ("training_step", (backend, not wanted.no_pytorch, wanted.steps)),
            "epoch": ("epoch", (backend, Path(name))),
            "mixtures": ("em_pass", (exact,)),
            "inference": ("inference", (backend, Path(name), not wanted.no_pytorch)),
            "commands": ("commands", (wanted.data, Path(name), not wanted.no_pytorch)),
        }
        for module, arguments in map(runs.__getitem__, wanted.parts):
            import_module(module).measure(*arguments)
    if wanted.no_pytorch:
        print(f"\npeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
