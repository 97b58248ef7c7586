"""A whole model in ONNX: a waveform in, posteriors out."""

import json
from collections.abc import Callable
from typing import Any

from aclib.backend.cpu import CpuBackend
from aclib.core.errors import AclibError, concerning
from aclib.inference.export import features
from aclib.inference.export.graph import Graph, Value
from aclib.inference.export.networks import add_network
from aclib.io.atomic import binary_output
from aclib.io.model import Model
from aclib.steps.pipeline import build_steps, check_has_classes, front_end_of

LARGEST_BYTES = 2_000_000_000  # of a protocol buffer
WRITERS: dict[str, Callable[[Graph, Any, Value], Value]] = {
    "mfcc": features.add_mfcc,
    "logmel": features.add_logmel,
    "deltas": features.add_deltas,
    "normalize": features.add_normalize,
    "splice-dct": features.add_splice_dct,
    "sparse-splice": features.add_sparse_splice,
    "pool-stats": features.add_pool_stats,
    "rbm": add_network,
    "mlp": add_network,
    "cnn": add_network,
}


def export_onnx(model: Model, path: str) -> None:
    front_end = front_end_of(model)
    check_has_classes(model)
    graph, x = Graph(), "waveform"
    with concerning(model.path):
        if others := [step.kind for step in model.steps if step.kind not in WRITERS]:
            raise AclibError(f"a {others[0]} step cannot be exported; networks can")
        if sum(values.nbytes for step in model.steps for values in step.arrays.values()) > LARGEST_BYTES:
            raise AclibError("an ONNX file holds at most 2 GB")
        for step in build_steps(model.steps, CpuBackend(1)):
            x = WRITERS[step.record.kind](graph, step, x)
    classes = model.last.options["classes"]
    metadata = {
        "classes": json.dumps(classes),
        "sample_rate": str(front_end.sample_rate),
        "frame_shift": str(front_end.frame_shift),
    }
    with binary_output(path) as file:
        file.write(graph.model("waveform", x, len(classes), metadata).SerializeToString())
