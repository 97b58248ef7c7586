import sys

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.cli.config import read_option_file
from aclib.cli.main import STAGES, TOOLS, load_command
from aclib.core.errors import AclibError
from aclib.inference.recordings import BatchOptions
from tests.support.stages import ODD, ROOT, invoke, load, refused, run, shell


def options_in(path, text, stage="nnet-train"):
    path.write_text(text)
    return read_option_file(click.Context(load_command(stage)), str(path))


@pytest.mark.parametrize("name", STAGES + TOOLS)
def test_help_has_an_example(name):
    assert "Example:" in run(name, "--help").stdout


def test_help_imports_nothing_heavy():
    code = "import sys; from aclib.cli.main import aclib; aclib(['--help'], standalone_mode=False); print(*sys.modules)"
    assert not {"numpy", "h5py"} & set(shell('"$1" -c "$2"', sys.executable, code, cwd=ROOT).stdout.split())


def test_every_stage_has_an_executable_and_the_reference_is_current():
    assert {path.name for path in (ROOT / "bin").iterdir()} == {"aclib", *STAGES}
    assert (
        shell('"$1" docs/make_commands.py', sys.executable, cwd=ROOT).stdout == (ROOT / "docs/commands.md").read_text()
    )


def test_option_files_as_people_write_them(tmp_path):
    text = "\ufeff# note\r\n--hidden=8,9  # why\r\n\r\n--Max_Epochs = 3\n"
    text += "--no-balance\n--centroids-only=false\n--valid='a b'\n"
    expected = {"hidden": (8, 9), "max_epochs": 3, "balance": False, "centroids_only": False, "valid": "a b"}
    assert options_in(tmp_path / "a.conf", text) == expected


def test_later_files_and_the_command_line_take_precedence(tmp_path):
    for name, text in (("a", "--num-ceps=5"), ("b", "--num-ceps=7"), ("c", "--num-ceps=")):
        (tmp_path / name).write_text(text)
    for files, more, width in (("a", (), 6), ("ab", (), 8), ("abc", (), 14), ("ab", ("--num-ceps", 9), 10)):
        configs = [f"--config={tmp_path / name}" for name in files]
        run("extract-feats", *more, *configs, ODD / "audio/clip.wav", tmp_path / "a.h5")
        assert load(tmp_path / "a.h5")["clip"].shape[1] == width


@pytest.mark.parametrize("line", ["--hiden=3", "hidden=3", "--hidden=a", "--dropout=nan", "--config=other"])
def test_a_bad_option_gives_its_line(tmp_path, line):
    (tmp_path / "a.conf").write_text(f"--seed=1\n{line}\n")
    assert "a.conf:2: " in refused("nnet-train", "--config", tmp_path / "a.conf", "a", "b", "c")


@given(
    st.lists(
        st.sampled_from([*"-= #\n'\",0é\0", "--seed", "--hidden", "--balance", "--memory-budget", "9" * 5000]),
        max_size=8,
    )
)
def test_any_option_file_is_read_or_cleanly_refused(tmp_path, pieces):
    try:
        names = set(options_in(tmp_path / "a.conf", "".join(pieces)))
    except AclibError:
        return
    assert names <= {"seed", "hidden", "balance", "memory_budget"}


@pytest.mark.parametrize("wrong", ["absent", "folder", "empty", "text", "binary"])
@pytest.mark.parametrize(
    "name",
    [
        name
        for name in STAGES + TOOLS
        if name not in ("recipe", "run-step", "make-demo-corpus", "make-demo-scene", "cluster")
    ],
)
def test_a_wrong_input_is_an_error_and_never_a_traceback(tmp_path, monkeypatch, name, wrong):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    for file, content in (("empty", b""), ("text", b"some words\n"), ("binary", bytes(range(256)))):
        (tmp_path / file).write_bytes(content)
    arguments = [p for p in load_command(name).params if isinstance(p, click.Argument)]
    words = [p.type.choices[0] if isinstance(p.type, click.Choice) else wrong for p in arguments]
    words = {"plot": [words[0], wrong, wrong, wrong], "calibrate": ["--fold", wrong, wrong, *words]}.get(name, words)
    result = invoke(name, *words[:-1], "out" if len(words) > 1 else wrong)
    assert result.exit_code != 0
    assert wrong in result.stderr.splitlines()[-1] or "out:" in result.stderr
    assert not (tmp_path / "out").exists()


def test_only_a_little_audio_keeps_the_automatic_device_off_the_gpu(tmp_path):
    small, large = tmp_path / "small.wav", tmp_path / "large.wav"
    small.write_bytes(bytes(100))
    large.write_bytes(bytes(5 << 20))
    assert BatchOptions().device_for([small]) == "cpu"
    assert BatchOptions(device="cuda").device_for([small]) == "cuda"
    assert BatchOptions().device_for([small, large]) == BatchOptions().device_for(["-"]) == "auto"
    assert BatchOptions(precision="bf16").device_for([small]) == "auto"
