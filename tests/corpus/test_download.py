import hashlib
import io
import tarfile
import zipfile

import pytest

from tests.support.server import serving
from tests.support.stages import refused, run

PAYLOAD = bytes(range(256)) * 30


def packed(form, name="top/a.bin"):
    buffer = io.BytesIO()
    if form == "zip":
        with zipfile.ZipFile(buffer, "w") as file:
            file.writestr(name, PAYLOAD)
    else:
        with tarfile.open(fileobj=buffer, mode="w") as file:
            (member := tarfile.TarInfo(name)).size = len(PAYLOAD)
            file.addfile(member, io.BytesIO(PAYLOAD))
    return buffer.getvalue()


@pytest.mark.parametrize("form", ["zip", "tar"])
def test_a_download_resumes_within_and_between_runs(tmp_path, form):
    content = packed(form)
    with serving(content, bytes_per_connection=1200) as (url, starts):
        arguments = ("--md5", hashlib.md5(content).hexdigest(), url, tmp_path / "corpus")
        assert "run again to resume" in refused("download", *arguments)
        assert not (tmp_path / "corpus").exists()
        run("download", *arguments)
    assert starts == list(range(0, len(content), 1200))
    assert (tmp_path / "corpus/top/a.bin").read_bytes() == PAYLOAD
    assert sorted(path.name for path in tmp_path.iterdir()) == [".corpus.aclib", "corpus"]


@pytest.mark.parametrize("name", ["top/a.bin", "top/notes.txt"])
def test_a_folder_is_replaced_only_while_it_is_as_it_was_unpacked(tmp_path, name):
    with serving(packed("zip")) as (url, starts):
        run("download", url, tmp_path / "corpus")
        run("download", url, tmp_path / "corpus")
        (tmp_path / "corpus" / name).write_text("mine")
        assert "it has changed since" in refused("download", url, tmp_path / "corpus")
    assert len(starts) == 2
    assert (tmp_path / "corpus" / name).read_text() == "mine"


def test_a_server_without_ranges_sends_it_all_again(tmp_path):
    with serving(packed("zip"), 1000, ranges=False) as (url, _):
        run("download", url, tmp_path / "corpus")
    assert (tmp_path / "corpus/top/a.bin").read_bytes() == PAYLOAD


@pytest.mark.parametrize(
    ("content", "options"),
    [(packed("tar"), ("--md5", "0" * 32)), (packed("tar", "../escaped"), ()), (b"<html>", ())],
    ids=["sum", "path", "page"],
)
def test_a_bad_download_leaves_nothing(tmp_path, content, options):
    with serving(content) as (url, _):
        assert "damaged" in refused("download", *options, url, tmp_path / "corpus")
    assert not list(tmp_path.iterdir())
