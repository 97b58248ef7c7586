"""Whatever is changed in a model's description, it still works or gives one error that names the file."""

import copy
import itertools
from dataclasses import replace

import pytest

import aclib
from aclib.backend.cpu import CpuBackend
from aclib.inference.recognizer import Recognizer
from aclib.io.model import read_model, write_model
from tests.support.media import decode
from tests.support.stages import ODD, ROOT, refused

SAMPLES = decode(ODD / "audio/clip.wav")[:2000]
REMOVED = object()


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:1]:
            yield (*path, key)
            yield from places(value[key], (*path, key))


def edited(description, path, value):
    holder = description = copy.deepcopy(description)
    for key in path[:-1]:
        holder = holder[key]
    if value is REMOVED:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return description


def edits(step):
    for path, value in itertools.product(places(step.options), (REMOVED, "x", -1, 0)):
        yield replace(step, options=edited(step.options, path, value))
    for name in step.history:
        yield replace(step, history=step.history | {name: "x"})
    for name, values in list(step.arrays.items())[-3:]:
        yield replace(step, arrays=step.arrays | {name: values[:-1]})
    yield replace(step, output_width=step.output_width + 1)


@pytest.mark.parametrize("name", ["cnn-plus.mdl", "dnn.mdl", "gmm.mdl"])
def test_no_edit_gives_a_traceback(name, tmp_path):
    steps, errors = read_model(ROOT / "tests/released/v2" / name).steps, []
    for number, step in enumerate(steps):
        for changed in edits(step):
            write_model(tmp_path / "edited.mdl", [*steps[:number], changed, *steps[number + 1 :]])
            try:
                Recognizer(read_model(tmp_path / "edited.mdl"), CpuBackend(1, brief=True)).classify(SAMPLES, 16000)
            except aclib.AclibError as error:
                errors.append(str(error))
    assert len(errors) > 40
    assert [error for error in errors if "edited.mdl" not in error] == []


def test_an_unknown_option_is_refused_and_not_dropped(tmp_path):
    steps = read_model(ROOT / "tests/released/v2/dnn.mdl").steps
    for number in range(len(steps)):
        write_model(tmp_path / "a.mdl", [*steps[:number], steps[number].with_options(dither=1), *steps[number + 1 :]])
        assert "'dither' is unknown" in refused("classify", tmp_path / "a.mdl", ODD / "audio/clip.wav")
