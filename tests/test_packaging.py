"""What an install gets."""

import shutil
import sys
import zipfile
from configparser import ConfigParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.stages import ROOT, shell


def test_the_constraints_pin_every_requirement_within_its_bounds():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lines = f"{setup['options']['install_requires']}\n{setup['options.extras_require']['dev']}".splitlines()
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines() if line[0] != "#"]
    for wanted in map(Requirement, filter(None, lines)):
        versions = [next(iter(pin.specifier)).version for pin in pins if pin.name == canonicalize_name(wanted.name)]
        assert versions, f"{wanted.name} is not pinned; run `make constraints`"
        assert all(version in wanted.specifier for version in versions), f"{wanted}; run `make constraints`"


def test_a_wheel_built_from_the_source_distribution_holds_every_file(tmp_path):
    left_out = shutil.ignore_patterns(".*", "exp", "build", "dist", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=left_out)
    expected = {
        str(Path(prefix, path.relative_to(source)))
        for folder, prefix in (("aclib", ""), ("recipes", "aclib/share"), ("conf", "aclib/share"))
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    script = """
        "$1" -c 'from setuptools import build_meta; build_meta.build_sdist("..")' &&
        "$1" -m pip wheel --quiet --no-deps --no-build-isolation --no-index --no-cache-dir --wheel-dir .. ../*.tar.gz
    """
    shell(script, sys.executable, cwd=source)
    (wheel_path,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel_path) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("aclib/")} == expected
        (entry_points,) = (wheel.read(name).decode() for name in wheel.namelist() if name.endswith("entry_points.txt"))
    commands = {line.split()[0] for line in entry_points.splitlines() if "=" in line}
    assert commands == {path.name for path in (ROOT / "bin").iterdir()}
