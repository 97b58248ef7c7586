import sys

import pytest

from tests.support.stages import ROOT, shell

# Interrupts the command while it imports a module, which may then report an error of its own, as NumPy does.
INTERRUPTED_IMPORT = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
module, disguise = sys.argv[1:3]
class Finder:
    def find_spec(self, name, *_):
        if name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if disguise == "yes":
                    raise ImportError("initialisation failed")
                raise
sys.meta_path.insert(0, Finder())
sys.argv = ["aclib", "convert-feats", "--config", "/dev/null", "in.h5", "out.h5"]
runpy.run_module("aclib", run_name="__main__")
"""


@pytest.mark.parametrize("disguise", ["no", "yes"])
@pytest.mark.parametrize("module", ["click", "aclib.cli.convert_feats", "aclib.steps.transform", "numpy"])
def test_an_early_ctrl_c_gives_no_traceback(module, disguise):
    shell('"$1" -c "$2" "$3" "$4"', sys.executable, INTERRUPTED_IMPORT, module, disguise, cwd=ROOT, status=130)
