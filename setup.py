"""Metadata is in setup.cfg. This adds a command per file in bin/, and packs the recipes and option files."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent


class BuildWithRecipes(build_py):
    def run(self) -> None:
        super().run()
        for folder in () if self.editable_mode else ("recipes", "conf"):
            target = Path(self.build_lib, "aclib", "share", folder)
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(ROOT / folder, target, ignore=shutil.ignore_patterns("exp"))


setup(
    cmdclass={"build_py": BuildWithRecipes},
    entry_points={"console_scripts": [f"{path.name} = aclib.__main__:main" for path in (ROOT / "bin").iterdir()]},
)
