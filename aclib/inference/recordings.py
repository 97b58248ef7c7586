"""A model on many recordings: what `classify` and `detect` do with their arguments."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

from aclib.backend import inference_backend
from aclib.backend.base import Backend
from aclib.core.errors import AclibError
from aclib.core.events import Event
from aclib.core.faults import report_faults
from aclib.core.progress import tracked
from aclib.corpus.naming import media_files
from aclib.inference.options import DetectionOptions
from aclib.inference.prediction import Prediction
from aclib.inference.recognizer import Recognizer
from aclib.io.model import Model
from aclib.parallel.jobs import ordered_map, per_thread, usable_cores

Result = TypeVar("Result")

FEW_BYTES = 4 << 20  # the CPU is done with these before CUDA would have started
FEW_FILES = 40  # and NumPy with these before Numba would have loaded


@dataclass(frozen=True)
class BatchOptions:
    skip_bad: bool = False
    device: str = "auto"
    nj: int | None = None
    precision: str = "auto"

    def device_for(self, names: Sequence[str]) -> str:
        is_little = all(map(os.path.isfile, names)) and sum(map(os.path.getsize, names)) <= FEW_BYTES
        return "cpu" if self.device == "auto" and self.precision != "bf16" and is_little else self.device

    def backend_for(self, names: Sequence[str], brief: bool = False) -> Backend:
        return inference_backend(self.device_for(names), self.nj, self.precision, brief)


def recordings(arguments: Sequence[str]) -> list[str]:
    """Return the names with each folder replaced by the audio and video files below it."""
    return [str(file) for name in arguments for file in (media_files(Path(name)) if os.path.isdir(name) else [name])]


def classify_all(model: Model, names: Sequence[str], options: BatchOptions) -> list[tuple[str, Prediction]]:
    backend = options.backend_for(names, brief=len(names) <= FEW_FILES)
    return list(each_recording(model, backend, names, Recognizer.classify, "classifying", options.nj, options.skip_bad))


def detect_all(
    model: Model, names: Sequence[str], wanted: DetectionOptions, options: BatchOptions
) -> list[tuple[str, list[Event]]]:
    def detect(recognizer: Recognizer, name: str) -> list[Event]:
        return recognizer.detect(name, **asdict(wanted))

    backend = options.backend_for(names)
    return list(each_recording(model, backend, names, detect, "detecting", options.nj, options.skip_bad))


def each_recording(
    model: Model,
    backend: Backend,
    names: Sequence[str],
    job: Callable[[Recognizer, str], Result],
    title: str,
    nj: int | None,
    skip_bad: bool | None,
) -> Iterator[tuple[str, Result]]:
    """Yield each name with the job's result. Many recordings go side by side, on one thread each.

    Every bad file is reported at the end, not only the first. `skip_bad` is None where a stage cannot skip.
    """
    shared = Recognizer(model, backend)
    threads = nj or usable_cores()
    if len(names) < 2 * threads or not backend.alone():
        threads = 1
    own = per_thread(lambda: Recognizer(model, backend.alone() or backend))

    def attempt(name: str) -> tuple[str, Result | AclibError]:
        try:
            return name, job(shared if threads == 1 else own(), name)
        except AclibError as error:
            return name, error

    faults = []
    for name, outcome in tracked(ordered_map(attempt, names, threads), title, len(names), "files"):
        if isinstance(outcome, AclibError):
            faults.append(str(outcome))
        else:
            yield name, outcome
    report_faults(faults, len(names) - len(faults), len(names), "files", skip_bad)
