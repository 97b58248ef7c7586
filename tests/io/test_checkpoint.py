import numpy as np
import pytest

from aclib.core.errors import AclibError
from aclib.io.checkpoint import Checkpoint


@pytest.fixture
def model(tmp_path):
    """A model's path, beside which a run with a budget of 4000 bytes has left a checkpoint."""
    checkpoint = Checkpoint(tmp_path / "final.mdl", 0)
    assert checkpoint.settle_budget("ours", 4000) == 4000
    assert checkpoint.resume("ours") is None
    checkpoint.save({"epoch": 3}, {"weights": np.ones(2, np.float32)})
    return tmp_path / "final.mdl"


@pytest.mark.parametrize(
    ("signature", "budget", "is_given", "settled", "resumes"),
    [
        ("ours", 1000, False, 4000, True),
        ("ours", 4000, True, 4000, True),
        ("ours", 1000, True, 1000, False),
        ("another run's", 1000, False, 1000, False),
    ],
)
def test_a_default_budget_gives_way_to_the_checkpoints(model, signature, budget, is_given, settled, resumes):
    checkpoint = Checkpoint(model, 0, budget_is_given=is_given)
    assert checkpoint.settle_budget(signature, budget) == settled
    saved = checkpoint.resume(signature)
    assert (saved and saved.state) == ({"epoch": 3} if resumes else None)


def test_a_damaged_checkpoint_gives_neither_budget_nor_state(model):
    checkpoint = Checkpoint(model, 0)
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:1000])
    assert checkpoint.settle_budget("ours", 1000) == 1000
    assert checkpoint.resume("ours") is None


def test_a_users_file_of_that_name_is_refused_before_training(tmp_path):
    checkpoint = Checkpoint(tmp_path / "final.mdl", 0)
    checkpoint.path.write_text("my notes")
    with pytest.raises(AclibError, match="will not replace"):
        checkpoint.resume("ours")
    assert checkpoint.path.read_text() == "my notes"
