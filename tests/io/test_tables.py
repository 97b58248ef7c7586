import io
import struct

import h5py
import kaldi_native_io as kaldi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.core.errors import AclibError
from aclib.io import stream
from aclib.io.archive import Archive
from aclib.io.records import Header, StepRecord, Utterance
from aclib.io.tables import read_table, write_table
from tests.support.stages import ODD, assert_same, load, refused, run, save, shell

RANDOM = np.random.default_rng(0)
MATRICES = {key: RANDOM.normal(size=(rows, 3)).astype(np.float32) for key, rows in (("b", 20), ("é", 1), ("a", 9))}
STEP = StepRecord("splice-dct", 1, 3, {"context": 3}, {"bases": np.eye(2, dtype=np.float32)}, {"note": [1]})
HEADER = Header(3, 0.016, ("x", "y y", "é"), (STEP,))
UTTERANCES = [Utterance("b", MATRICES["b"], "tape 1", 1.5, (2, 3)), Utterance("é", MATRICES["é"], "tape 2")]


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stream_bytes():
    stream.write_stream(buffer := io.BytesIO(), HEADER, UTTERANCES)
    return buffer.getvalue()


def read_stream(data):
    header = stream.read_header(buffer := io.BytesIO(data))
    return header, list(stream.read_utterances(buffer, header.width))


@pytest.mark.parametrize("form", ["archive", "stream"])
def test_native_forms_keep_everything(form):
    write_table("a.h5", HEADER, UTTERANCES)
    table = read_table("a.h5")
    header, utterances = (table.header, list(table.utterances)) if form == "archive" else read_stream(stream_bytes())
    assert (header.width, header.frame_shift, header.columns) == (3, 0.016, HEADER.columns)
    assert header.steps[0].description() == STEP.description()
    np.testing.assert_array_equal(header.steps[0].arrays["bases"], np.eye(2))
    for found, expected in zip(utterances, UTTERANCES, strict=True):
        assert vars(found) | {"padded": found.padded.tolist()} == vars(expected) | {"padded": expected.padded.tolist()}


def test_plain_h5py_reads_only_a_segments_own_frames():
    write_table("a.h5", HEADER, UTTERANCES)
    with h5py.File("a.h5") as file:
        assert list(file["keys"].asstr()) == ["b", "é"]
        assert file["offsets"][:].tolist() == [0, 15, 16]
        np.testing.assert_array_equal(file["data"][:15], MATRICES["b"][2:-3])


@given(st.integers(0, 14), st.integers(1, 15), st.integers(0, 6), st.integers(0, 6))
def test_an_excerpt_takes_context_from_the_margins(first, length, left, right):
    write_table("a.h5", HEADER, UTTERANCES)
    last = min(first + length, 15)
    excerpt = Archive("a.h5").excerpt(0, first, last, (left, right))
    np.testing.assert_array_equal(excerpt.padded, MATRICES["b"][max(0, 2 + first - left) : 2 + last + right])
    np.testing.assert_array_equal(excerpt.frames, MATRICES["b"][2 + first : 2 + last])


def test_a_stream_cut_anywhere_is_an_error():
    data = stream_bytes()
    for size in range(len(data)):
        with pytest.raises(AclibError):
            read_stream(data[:size])


@pytest.mark.parametrize(
    ("specifier", "ours"),
    [("ark:t.ark", "ark:t.ark"), ("ark,t:t.ark", "ark,s,cs:t.ark"), ("ark,scp:t.ark,t.scp", "scp:t.scp")],
)
def test_kaldi_tables_round_trip_with_kaldi_native_io(specifier, ours):
    save(specifier, MATRICES)
    with kaldi.SequentialFloatMatrixReader(ours) as reader:
        assert_same({key: value.copy() for key, value in reader}, MATRICES)
    for writer_type in (kaldi.FloatMatrixWriter, kaldi.DoubleMatrixWriter):
        with writer_type(specifier) as writer:
            for key, matrix in MATRICES.items():
                writer.write(key, matrix.astype(float if writer_type is kaldi.DoubleMatrixWriter else np.float32))
        assert_same(load(ours), MATRICES, 1e-5)


@pytest.mark.parametrize("method", ["kSpeechFeature", "kTwoByteAuto", "kOneByteAuto"])
def test_compressed_matrices_decode_as_in_kaldi(method):
    with kaldi.CompressedMatrixWriter("ark:t.ark") as writer:
        for key, matrix in MATRICES.items():
            writer.write(key, matrix, getattr(kaldi.CompressionMethod, method))
    with kaldi.SequentialFloatMatrixReader("ark:t.ark") as reader:
        assert_same(load("ark:t.ark"), {key: value.copy() for key, value in reader}, 1e-5)


def test_the_odd_compressed_table():
    sizes = {"cm": 20, "cm2": 5, "cm3": 5}
    expected = {key: np.arange(4 * rows).reshape(rows, 4) / 10 for key, rows in sizes.items()}
    assert_same(load(f"ark:{ODD}/kaldi/compressed.ark"), expected, 0.02)


def test_scp_ranges_include_both_ends(tmp_path):
    save("ark:t.ark", MATRICES)
    (tmp_path / "t.scp").write_text("rows t.ark:2[3:5]\nboth t.ark:2[0:0,0:2]\n")
    assert_same(load("scp:t.scp"), {"rows": MATRICES["b"][3:6], "both": MATRICES["b"][:1]})


def test_htk_files_round_trip_with_kaldi_native_io(tmp_path):
    save("htk:ours", MATRICES, frame_shift=0.016)
    (tmp_path / "t.scp").write_text("".join(f"{key} ours/{key}.htk\n" for key in MATRICES))
    with kaldi.SequentialHtkMatrixReader("scp:t.scp") as reader:
        theirs = {key: (matrix.copy(), header) for key, (matrix, header) in reader}
    assert_same({key: matrix for key, (matrix, _) in theirs.items()}, MATRICES)
    (tmp_path / "theirs").mkdir()
    (tmp_path / "t.scp").write_text("".join(f"{key} theirs/{key}.mfc\n" for key in sorted(MATRICES)))
    with kaldi.HtkMatrixWriter("scp:t.scp") as writer:
        for key, matrix in MATRICES.items():
            writer.write(key, (matrix, kaldi.HtkHeader(len(matrix), 160000, 12, 6)))
    assert_same(load("htk:theirs"), dict(sorted(MATRICES.items())))
    assert read_table("htk:theirs").header.frame_shift == read_table("htk:ours").header.frame_shift == 0.016


def test_compressed_htk_files_with_a_checksum(tmp_path):
    body = struct.pack(">4f4h", 100, 10, 50, 0, 50, 20, -150, -30)
    (tmp_path / "a.mfc").write_bytes(struct.pack(">iihH", 2 + 4, 100000, 4, 6 | 0o12000) + body + b"\0\0")
    assert_same(load("htk:."), {"a": [[1, 2], [-1, -3]]})


def test_keys_never_leave_an_htk_folder(tmp_path):
    matrices = dict.fromkeys(["..", "../up", str(tmp_path / "absolute"), "a%2Fb", "a/b"], MATRICES["a"])
    save("htk:out", matrices)
    assert {path.name for path in tmp_path.iterdir()} == {"out", ".out.aclib"}
    assert sorted(load("htk:out")) == sorted(matrices)


def test_an_htk_folder_with_other_files_is_left_alone(tmp_path):
    save("htk:out", MATRICES)
    assert "other keys" in refused("convert-feats", save("one.h5", {"z": MATRICES["a"]}), "htk:out")
    (tmp_path / "out/notes.txt").write_text("mine")
    assert "notes.txt" in refused("convert-feats", save("all.h5", MATRICES), "htk:out")
    assert len(list((tmp_path / "out").iterdir())) == 4


def test_kaldi_tables_pass_through_pipes_and_commands():
    save("a.h5", MATRICES)
    shell("convert-feats a.h5 ark,t:- | convert-feats ark:- 'ark:| gzip > a.gz'")
    assert_same(load("ark:gzip -dc a.gz |"), MATRICES)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("ark:cat t.ark; exit 3 |", "out.h5"),
        ("ark:(exit 3) | cat |", "out.h5"),
        ("ark:t.ark", "ark:| cat >/dev/null; exit 3"),
    ],
)
def test_a_commands_exit_status_counts(tmp_path, source, target):
    save("ark:t.ark", MATRICES)
    assert "exited 3" in refused("convert-feats", source, target)
    assert not (tmp_path / "out.h5").exists()


def test_commands_in_an_scp_file_need_permission(tmp_path):
    save("ark:t.ark", MATRICES)
    (tmp_path / "t.scp").write_text("b touch ran; tail -c +3 t.ark |\n")
    assert "--allow-commands" in refused("convert-feats", "scp:t.scp", "out.h5")
    assert not (tmp_path / "ran").exists()
    run("convert-feats", "--allow-commands", "scp:t.scp", "out.h5")
    assert_same(load("out.h5"), {"b": MATRICES["b"]})


def test_tsv_has_times_and_no_formulas():
    write_table("a.h5", Header(2, 0.5, ("=1+1", "b")), [Utterance("@key", np.float32([[1, -2], [0.5, 4]]), "s", 3.0)])
    lines = ["key\ttime\t'=1+1\tb", "'@key\t3.0000\t1\t-2", "'@key\t3.5000\t0.5\t4"]
    assert run("convert-feats", "a.h5", "tsv:-").stdout.splitlines() == lines


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a [ 1 2 ]\na [ 3 4 ]\n", "a appears twice"),
        (b"a [ 1 2 ]\nb [ 3 ]\n", "b has 1 values per frame, not 2"),
        (b"a [ 1 nan ]\n", "a holds a value that is not finite"),
        (b"a [ 1 ]\nb [ ]\n", "b has no frames"),
        (b"a [\n 1 2\n", "truncated"),
        (b"", "empty"),
        (b"a \0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 2**19), "limit"),
        (b"a" * 2000, "longer than"),
    ],
)
def test_bad_tables_name_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "t.ark").write_bytes(content)
    message = refused("convert-feats", "ark:t.ark", "out.h5")
    assert "t.ark" in message
    assert cause in message
    assert not (tmp_path / "out.h5").exists()


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (struct.pack("<IQ", 99, 0), "newer"),
        (struct.pack("<IQ", 1, 2**40), "limit"),
        (struct.pack("<IQ", 1, 10**5) + b"[" * 10**5, "nested"),
    ],
    ids=["version", "size", "depth"],
)
def test_stream_headers_past_the_limits_are_refused(header, cause):
    with pytest.raises(AclibError, match=cause):
        read_stream(stream.MAGIC + header)


def test_files_of_the_wrong_kind_or_version_say_so(tmp_path):
    save("a.h5", MATRICES)
    assert "is an aclib archive, not an aclib model" in refused("nnet-forward", "a.h5", "a.h5", "out.h5")
    (tmp_path / "cut.h5").write_bytes((tmp_path / "a.h5").read_bytes()[:3000])
    assert "truncated" in refused("convert-feats", "cut.h5", "out.h5")
    with h5py.File("a.h5", "r+") as file:
        file.attrs["version"] = 99
    assert "version 99 is newer" in refused("convert-feats", "a.h5", "out.h5")


@pytest.mark.parametrize("form", ["stream", "ark:t", "ark,t:t", "htk:t"])
@given(position=st.floats(0, 1), junk=st.binary(max_size=8), removed=st.integers(0, 8))
def test_garbled_tables_give_matrices_or_a_clean_error(tmp_path, form, position, junk, removed):
    path = tmp_path / ("t/a.htk" if form == "htk:t" else "t")
    path.unlink(missing_ok=True)
    data = stream_bytes() if form == "stream" else save(form, {"a": MATRICES["a"]}) and path.read_bytes()
    at = int(position**2 * len(data))
    path.write_bytes(data[:at] + junk + data[at + removed :])
    try:
        matrices = [u.frames for u in read_stream(path.read_bytes())[1]] if form == "stream" else load(form).values()
    except AclibError:
        return
    assert all(matrix.ndim == 2 and len(matrix) for matrix in matrices)


@given(st.sets(st.sampled_from("abcdef")))
def test_chosen_keys_of_an_archive_are_all_that_is_read(tmp_path, monkeypatch, keys):
    matrices = {key: np.full((number + 1, 2), number) for number, key in enumerate("abcdef")}
    table, rows = read_table(str(save(tmp_path / "a.h5", matrices))), []
    read = table.utterances._read
    monkeypatch.setattr(table.utterances, "_read", lambda *span: rows.append(span[2] - span[1]) or read(*span))
    assert [(u.key, u.frames.tolist()) for u in table.only(keys).utterances] == [
        (key, matrices[key].tolist()) for key in sorted(keys)
    ]
    assert sum(rows) == sum(len(matrices[key]) for key in keys)


def test_an_archive_cannot_take_its_data_from_another_file(tmp_path):
    own, other = (save(tmp_path / name, {"a": np.ones((3, 2))}) for name in ("own.h5", "other.h5"))
    with h5py.File(own, "r+") as file:
        del file["data"]
        file["data"] = h5py.ExternalLink(str(other), "data")
    with pytest.raises(AclibError, match="data is not stored in this file"):
        read_table(str(own))
