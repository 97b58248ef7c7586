"""The state of unfinished training, kept beside the model that it will become."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    def __init__(self, model_path: str | Path, seconds: float) -> None:
        self.path = Path(f"{model_path}.checkpoint")
        self._seconds, self._last_save, self._signature = seconds, time.monotonic(), ""

    def resume(self, signature: str) -> Saved | None:
        """What an earlier run with the same data and options saved, if any."""
        self._signature = signature
        if not self.path.exists():
            return None
        try:
            with hdf5.open_file(self.path, hdf5.CHECKPOINT) as file, hdf5.reading(self.path):
                if file.attrs["signature"] != signature:
                    raise AclibError(f"{self.path}: it was made with other data or options")
                arrays = {name: hdf5.read_array(file["arrays"], name) for name in file["arrays"]}
                saved = Saved(parse_json(hdf5.read_strings(file, "state")[0]), arrays)
        except AclibError as error:
            log.info("starting afresh: %s", error)
            return None
        log.info("resuming from %s", self.path)
        return saved

    @property
    def due(self) -> bool:
        return time.monotonic() - self._last_save >= self._seconds

    def save(self, state: dict[str, Any], arrays: dict[str, Matrix]) -> None:
        with hdf5.create_file(self.path, hdf5.CHECKPOINT) as file:
            file.attrs["signature"] = self._signature
            hdf5.write_strings(file, "state", [json.dumps(state)])
            file.create_group("arrays").update(arrays)
        self._last_save = time.monotonic()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
