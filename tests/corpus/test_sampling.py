import numpy as np
import pytest

from aclib.corpus.sampling import choose_sources


@pytest.mark.parametrize("clips_per_source", [1, 6])
@pytest.mark.parametrize("seed", range(3))
def test_a_tenth_is_held_out_and_covers_every_class(clips_per_source, seed):
    labels = np.random.default_rng(seed).integers(10, size=360)
    pairs = [(f"source{number // clips_per_source}", str(label)) for number, label in enumerate(labels)]
    sources = choose_sources(pairs, 0.1, seed)
    held = [label for source, label in pairs if source in sources]
    assert (len(held), len(set(held))) == (36, 10)


def test_a_class_keeps_its_only_source():
    assert choose_sources([("a", "rare"), ("a", "common"), ("b", "common"), ("c", "common")], 0.5, 0) in ({"b"}, {"c"})
