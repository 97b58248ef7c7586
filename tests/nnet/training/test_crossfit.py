import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aclib.corpus.sampling import deal_sources
from tests.support.stages import run, save, write_labels


def test_labels_that_were_only_memorised_do_not_show_in_the_outputs(tmp_path):
    random, model = np.random.default_rng(0), tmp_path / "a.mdl"
    clips = {f"u{n}": random.normal(size=30) + 0.01 * random.normal(size=(8, 30)) for n in range(60)}
    feats, labels = (
        save(tmp_path / "a.h5", clips),
        write_labels(tmp_path / "labels", {k: int(k[1:]) % 3 for k in clips}),
    )
    run(
        "nnet-train",
        "--hidden",
        64,
        "--valid",
        "none",
        "--max-epochs",
        15,
        "--learning-rate",
        0.01,
        feats,
        labels,
        model,
    )
    run("nnet-forward", model, feats, tmp_path / "fitted.h5")
    run("cross-forward", model, feats, labels, tmp_path / "crossed.h5")
    fitted, crossed = (
        json.loads(run("score", "--json", "--allow-seen", tmp_path / name, labels).stdout)["clip_accuracy"]
        for name in ("fitted.h5", "crossed.h5")
    )
    assert (fitted, crossed < 55) == (100, True)


@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.sampled_from("xyz")), min_size=1), st.integers(2, 4))
def test_no_part_takes_all_of_a_class(pairs, parts):
    part_of = deal_sources(pairs, parts, seed=0)
    for part in range(parts):
        assert {label for source, label in pairs if part_of.get(source) != part} == {label for _, label in pairs}
