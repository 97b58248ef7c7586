import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclib.core.errors import AclibError
from aclib.io.archive import Archive, write_archive
from aclib.io.records import Header, Utterance

TAPES = np.random.default_rng(0).normal(size=(2, 100, 3)).astype(np.float32)
SEGMENTS = st.lists(
    st.tuples(st.integers(20, 60), st.integers(1, 20), st.integers(0, 20), st.integers(0, 20)), max_size=12
)


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr("aclib.io.shared_context.PAGE_VALUES", 3 * 7)


def segment(number, first, length, left, right, tape=0, source="tape"):
    return Utterance(
        f"k{number}", TAPES[tape, first - left : first + length + right], source, first / 100, (left, right)
    )


def written_and_checked(path, utterances):
    """Returns the number of rows of context, once every way of reading has given back what was written."""
    write_archive(path, Header(3), utterances)
    archive = Archive(path)
    for index, (expected, found) in enumerate(zip(utterances, archive, strict=True)):
        for read in (found, archive.whole(index), archive.excerpt(index, 0, expected.length, (99, 99))):
            np.testing.assert_array_equal(read.padded, expected.padded)
            assert (read.margins, read.start) == (expected.margins, expected.start)
    archive.close()
    with h5py.File(path) as file:
        return len(file["context"])


@given(SEGMENTS)
def test_each_frame_of_context_is_stored_once_in_whatever_order_segments_come(tmp_path, spans):
    needed = set()
    for first, length, left, right in spans:
        needed |= {*range(first - left, first), *range(first + length, first + length + right)}
    assert written_and_checked(tmp_path / "a.h5", [segment(n, *span) for n, span in enumerate(spans)]) == len(needed)


@given(SEGMENTS, st.randoms(), st.sampled_from([1, 100]))
def test_other_frames_at_the_same_times_are_kept_apart(tmp_path, monkeypatch, spans, random, pages):
    monkeypatch.setattr("aclib.io.shared_context.MOST_PAGES", pages)
    utterances = [segment(n, *span, random.randrange(2), random.choice("aab")) for n, span in enumerate(spans)]
    assert written_and_checked(tmp_path / "a.h5", utterances) <= sum(left + right for *_, left, right in spans)


@pytest.mark.parametrize("version", [1, 2])
def test_earlier_formats_keep_each_keys_margins_side_by_side(tmp_path, version):
    utterances = [segment(0, 30, 5, 4, 6), segment(1, 32, 2, 0, 3), segment(2, 31, 9, 2, 0)]
    write_archive(tmp_path / "a.h5", Header(3), utterances)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        del file["context"], file["context_starts"]
        file["context"] = TAPES[0, np.r_[26:30, 35:41, 34:37, 29:31]]
        file.attrs["version"] = version
    for found, expected in zip(Archive(tmp_path / "a.h5"), utterances, strict=True):
        np.testing.assert_array_equal(found.padded, expected.padded)


@pytest.mark.parametrize("start", [-1, 5, 2**63 - 1])
def test_a_margin_outside_the_context_is_damage(tmp_path, start):
    write_archive(tmp_path / "a.h5", Header(3), [segment(0, 30, 5, 4, 6)])
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["context_starts"][0, 1] = start
    with pytest.raises(AclibError, match="damaged"):
        Archive(tmp_path / "a.h5")
