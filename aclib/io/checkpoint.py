"""The state of unfinished training, kept beside the model that it will become."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.io import hdf5
from aclib.io.records import parse_json


@dataclass(frozen=True)
class Saved:
    state: dict[str, Any]
    arrays: dict[str, Matrix]


class Checkpoint:
    def __init__(self, model_path: str | Path, seconds: float, budget_is_given: bool = False) -> None:
        """It is due every `seconds`. `budget_is_given` says that the user chose the memory budget."""
        self.path = Path(f"{model_path}.checkpoint")
        self._seconds = seconds
        self._budget_is_given = budget_is_given
        self._last_save = time.monotonic()
        self._signature = ""
        self._budget = 0

    def settle_budget(self, signature: str, budget: int) -> int:
        """Return the memory budget to train with. Call this before `resume`, with the same signature.

        The budget decides how a corpus is divided into blocks, so a run can only resume with the one it began with.
        A default budget follows the free memory, and therefore gives way to the saved one.
        """
        hdf5.check_output(self.path, hdf5.CHECKPOINT)
        self._budget = budget
        if self.path.exists() and not self._budget_is_given:
            with suppress(AclibError), self._open(signature) as file:  # `resume` says what is wrong with it
                self._budget = int(file.attrs["budget"]) or budget
        return self._budget

    def resume(self, signature: str) -> Saved | None:
        """Return what an earlier run saved, if it had this signature of its data and options, and the same budget."""
        hdf5.check_output(self.path, hdf5.CHECKPOINT)
        self._signature = signature
        if not self.path.exists():
            return None
        try:
            with self._open(signature) as file:
                if file.attrs["budget"] != self._budget:
                    raise AclibError(f"{self.path}: it was made with another --memory-budget")
                arrays = {name: hdf5.read_array(file["arrays"], name) for name in file["arrays"]}
                saved = Saved(parse_json(hdf5.read_strings(file, "state")[0]), arrays)
        except AclibError as error:
            log.info("starting afresh: %s", error)
            return None
        log.info("resuming from %s", self.path)
        return saved

    @contextmanager
    def _open(self, signature: str) -> Iterator[h5py.File]:
        with hdf5.open_file(self.path, hdf5.CHECKPOINT) as file, hdf5.reading(self.path):
            if file.attrs["signature"] != signature:
                raise AclibError(f"{self.path}: it was made with other data or options")
            yield file

    @property
    def due(self) -> bool:
        return time.monotonic() - self._last_save >= self._seconds

    def save(self, state: dict[str, Any], arrays: dict[str, Matrix]) -> None:
        with hdf5.create_file(self.path, hdf5.CHECKPOINT) as file:
            file.attrs.update(signature=self._signature, budget=self._budget)
            hdf5.write_strings(file, "state", [json.dumps(state)])
            file.create_group("arrays").update(arrays)
        self._last_save = time.monotonic()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
