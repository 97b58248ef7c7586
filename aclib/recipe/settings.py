"""The settings and versions behind a figure: noted in each step's stamp, and gathered from the stamps."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aclib.io.option_files import read_option_lines
from aclib.recipe.stamps import Stamp, last_stamp, stamped_output

LIBRARIES = ("numpy", "scipy", "numba", "librosa", "soundfile", "av", "soxr", "cupy-cuda12x", "cupy-cuda13x")
# These name a step's fold or its place in the recipe, and are no settings.
WIRING = ("--config", "--test-fold", "--fold", "--keys", "--json")


@dataclass(frozen=True)
class Settings:
    """How one result was made. Options that are not listed had the defaults of that version of aclib."""

    options: dict[str, dict[str, str]]  # by step, first to last: `nnet-train nn/foldF/final.mdl`
    versions: dict[str, str]  # several with commas between, where the steps differ in that

    @classmethod
    def behind(cls, results: Sequence[Path], experiment: Path) -> "Settings":
        options: dict[str, dict[str, str]] = {}
        versions: dict[str, set[str]] = {}
        stamps: dict[Path, Stamp] = {}
        for result in results:
            _add_lineage(result.resolve(), stamps)
        for output, stamp in stamps.items():
            place = re.sub(r"(?<=/fold)[^/]+", "F", os.path.relpath(output, experiment.resolve()))
            if stamp.options:
                options[f"{stamp.made_from.command[0]} {place}"] = stamp.options
            for name, version in ({"aclib": stamp.made_from.version} | stamp.libraries).items():
                versions.setdefault(name, set()).add(version)
        return cls(options, {name: ", ".join(sorted(own)) for name, own in versions.items()})

    def flat(self) -> dict[str, str]:
        """Return every option and version under a name of its own, for comparing."""
        named = {f"{step} {name}": value for step, own in self.options.items() for name, value in own.items()}
        return {name: value or "yes" for name, value in named.items()} | self.versions


def options_of(command: Sequence[str]) -> dict[str, str]:
    """Return the options that a stage gets from its option files and its command line; a flag's value is empty."""
    from_files: dict[str, str | None] = {}
    given: dict[str, str] = {}
    for word, following in zip(command, [*command[1:], "--"], strict=True):
        name, equals, value = word.partition("=")
        if name == "--config":
            for line in read_option_lines(value or following):
                opposite = "--" + line.name[5:] if line.name.startswith("--no-") else "--no-" + line.name[2:]
                from_files |= {opposite: None, line.name: line.value}
        if not name.startswith("--") or name in WIRING:
            continue
        if equals:
            given[name] = f"{given[name]} {value}" if name in given else value
        elif os.sep not in following:  # a file, which is an input and has its own stamp
            given[name] = "" if following.startswith("--") else following
    return {name: value for name, value in (from_files | given).items() if value is not None}


def library_versions() -> dict[str, str]:
    """Return the versions of Python and of those installed libraries that can sway a figure."""
    from importlib.metadata import distributions

    found = {name: each.version for name in LIBRARIES for each in list(distributions(name=name))[:1]}
    return {"python": platform.python_version()} | found


def _add_lineage(output: Path, stamps: dict[Path, Stamp]) -> None:
    """Add the stamps of all that the output was made from, and then its own."""
    if output not in stamps and (stamp := last_stamp(output)):
        for path in stamp.inputs_of(output):
            if made := stamped_output(path):
                _add_lineage(made, stamps)
        stamps[output] = stamp
