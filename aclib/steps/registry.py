"""Every kind of step. Each class gives its own typed options and ONNX form."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from aclib.core.errors import concerning
from aclib.core.registry import Registry
from aclib.io.records import StepRecord
from aclib.steps.step import Step

if TYPE_CHECKING:
    from aclib.backend.base import Backend

STEPS = Registry[Step](
    "step",
    {
        "mfcc": "aclib.features.mfcc:Mfcc",
        "logmel": "aclib.features.logmel:LogMel",
        "deltas": "aclib.features.deltas:Deltas",
        "normalize": "aclib.features.normalize:NormalizeUtterance",
        "normalize-level": "aclib.features.level:NormalizeLevel",
        "splice-dct": "aclib.features.splice:SpliceDct",
        "sparse-splice": "aclib.features.splice:SparseSplice",
        "pool-stats": "aclib.features.pooling:PoolStats",
        "network": "aclib.nnet.step:NetworkStep",
        "gmm": "aclib.gmm.step:LikelihoodRatios",
    },
)


def build_steps(records: Iterable[StepRecord], backend: "Backend | None" = None) -> list[Step]:
    """Open saved steps. Only trained ones need the backend."""
    steps = []
    for record in records:
        kind = STEPS[record.kind]
        with concerning(f"its {record.kind} step"):
            steps.append(kind(record, backend))
            steps[-1].check()
    return steps
