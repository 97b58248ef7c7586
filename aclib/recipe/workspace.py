"""The folder that a recipe writes to. Trained models in it are never replaced, but moved to `earlier/`."""

import fcntl
import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

from aclib.core.errors import AclibError, name_some
from aclib.io.overwriting import check_replaceable, is_replaceable, receipt_path
from aclib.recipe.stamps import (
    EXPERIMENT_MARK,
    STAMP_SUFFIX,
    Origin,
    Stamp,
    last_stamp,
    read_stamp,
    stamp_path,
    stamped_output,
)

EARLIER = "earlier"
CONTEXT_FIGURE = "figures/figure2.png"
PAGES = ("RESULTS.md", "results.json", "report.html", CONTEXT_FIGURE)
DETECTOR, CLASSIFIER = LINKS = ("detector.mdl", "classifier.mdl")
MODEL, SCORES = ".mdl", ".json"
UNRECEIPTED_PAGES_MARK = ".RESULTS.md.lock"  # left by the versions that wrote pages without receipts


@contextmanager
def locked(output: Path) -> Iterator[IO[bytes]]:
    """Runs that share an experiment take turns; the system frees the lock of one that is killed."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.with_name(f".{output.name}.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._real = folder.resolve()

    @classmethod
    def around(cls, output: Path) -> "Workspace | None":
        folder = next((parent for parent in output.parents if (parent / EXPERIMENT_MARK).exists()), None)
        return cls(folder) if folder else None

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keep other runs from moving models or writing pages meanwhile."""
        with locked(self.folder / "experiment"):
            yield

    def check_pages(self) -> None:
        """Fail if something of the user's own lies where a page belongs. The caller must be `alone`."""
        if (self.folder / UNRECEIPTED_PAGES_MARK).exists():
            if pages := self._own_pages():
                self._move_aside(pages, "the pages of an older version")
            (self.folder / UNRECEIPTED_PAGES_MARK).unlink()
        for name in PAGES:
            check_replaceable(self.folder / name)

    def clear_links(self) -> None:
        """Make way for the links to the best models. The caller must be `alone`."""
        from aclib.io import hdf5

        for link in (self.folder / name for name in LINKS):
            if not os.path.lexists(link) or self._is_own_link(link):
                continue
            if link.is_symlink() or hdf5.kind_of(link) != hdf5.MODEL:
                raise AclibError(f"{link}: will not replace it, as aclib did not write it; move it away")
            self._move_aside([self._real / link.name], link.name)  # copying a folder may turn a link into a file

    def before_step(self, output: Path, origin: Origin) -> None:
        """Before a model is trained, move aside the old one and all that was made from it.

        The system's other models go too if their version of aclib or their --quick differs from this run's.
        """
        if output.suffix != MODEL:
            return
        with self.alone():
            stamps = self._stamps()
            system = self._system_of(output.resolve())
            unlike = [
                path
                for path, stamp in stamps.items()
                if path.suffix == MODEL
                and self._system_of(path) == system
                and (not stamp.is_of_this_version or stamp.made_from.quick != origin.quick)
            ]
            self._retire(_with_dependents([output.resolve(), *unlike], stamps))

    def bring_back(self, output: Path, origin: Origin) -> bool:
        """Restore a model that was moved aside, if it is just what the step would train. Tell whether one was."""
        if output.suffix != MODEL or output.exists():
            return False
        with self.alone():
            for folder in sorted((self.folder / EARLIER).glob("*/"), reverse=True):
                model = folder / self._place(output.resolve())
                stamp = read_stamp(model)
                if stamp and stamp.is_of_this_version and stamp.made_from == origin:
                    sys.stderr.write(f"restoring {output} from {folder}\n")
                    _move(model, output)
                    return True
        return False

    def after_change(self, output: Path) -> None:
        """Move aside the models that were made, however indirectly, from what the output was before."""
        with self.alone():
            self._retire(_with_dependents([output.resolve()], self._stamps()) - {output.resolve()})

    def set_aside(self, output: Path) -> None:
        with self.alone():
            self._move_aside([output.resolve()], "the work of another version")

    def _retire(self, outputs: Collection[Path]) -> None:
        kept = sorted(path for path in outputs if path.suffix in (MODEL, SCORES) and path.exists())
        models = [path for path in kept if path.suffix == MODEL]
        if not models:
            return
        self._move_aside([*kept, *self._own_pages()], name_some([str(self._place(path)) for path in models], 3))
        for link in (self.folder / name for name in LINKS):
            if self._is_own_link(link) and not link.exists():
                link.unlink()

    def _move_aside(self, paths: Collection[Path], what: str) -> None:
        """All that one run moves goes to one folder, in its old layout."""
        started = os.environ.get("ACLIB_STARTED") or f"{datetime.now():%Y-%m-%d-%H%M%S}"
        names = (started if number == 1 else f"{started}-{number}" for number in itertools.count(1))
        folders = (self.folder / EARLIER / name for name in names)
        folder = next(each for each in folders if not any((each / self._place(path)).exists() for path in paths))
        sys.stderr.write(f"moving {what} to {folder}\n")
        for path in paths:
            _move(path, folder / self._place(path))

    def _own_pages(self) -> list[Path]:
        are_old = (self.folder / UNRECEIPTED_PAGES_MARK).exists()
        pages = [self._real / name for name in PAGES]
        return [
            page for page in pages if page.is_file() and not page.is_symlink() and (are_old or is_replaceable(page))
        ]

    def _is_own_link(self, link: Path) -> bool:
        return link.is_symlink() and Path(os.path.abspath(self._real / link.readlink())).is_relative_to(self._real)

    def _place(self, path: Path) -> Path:
        return path.relative_to(self._real)

    def _system_of(self, model: Path) -> Path:
        """Return the folder that holds the folds, such as `EXP/cnn` or `EXP/cells/baseline`."""
        folders = [parent for parent in model.parents if parent.parent.is_relative_to(self._real)]
        return next((folder.parent for folder in folders if folder.name.startswith("fold")), model.parent)

    def _stamps(self) -> dict[Path, Stamp]:
        stamps: dict[Path, Stamp] = {}
        for parent, children, names in os.walk(self._real):
            outputs = [name[1 : -len(STAMP_SUFFIX)] for name in names if name.endswith(STAMP_SUFFIX)]
            children[:] = [
                child
                for child in children
                if child not in (EARLIER, *outputs) and not Path(parent, child, EXPERIMENT_MARK).exists()
            ]
            stamps |= {Path(parent, name): stamp for name in outputs if (stamp := last_stamp(Path(parent, name)))}
        return stamps


def _move(source: Path, target: Path) -> None:
    """A file takes its receipt, stamp and log along. A folder's stamp stays, to tell whether the next data differ."""
    moves = [(source, target)]
    if source.is_file():
        moves += [(place(source), place(target)) for place in (receipt_path, stamp_path, _log_path)]
    for old, new in moves:
        if old.exists():
            new.parent.mkdir(parents=True, exist_ok=True)
            old.replace(new)


def _log_path(output: Path) -> Path:
    return output.parent / "log" / f"{output.stem}.log"


def _with_dependents(outputs: Collection[Path], stamps: dict[Path, Stamp]) -> set[Path]:
    made_from = defaultdict(list)
    for output, stamp in stamps.items():
        for path in stamp.inputs_of(output):
            made_from[stamped_output(path) or path].append(output)
    found, waiting = set(outputs), list(outputs)
    while waiting:
        new = set(made_from[waiting.pop()]) - found
        found |= new
        waiting += new
    return found
