"""A whole model in ONNX: a waveform in, posteriors out."""

import importlib.util
import json

from aclib import __version__
from aclib.backend.cpu import CpuBackend
from aclib.core.errors import AclibError, concerning
from aclib.features.frontend import front_end_of
from aclib.inference.rules.rule import RULES, classifier_of
from aclib.io.atomic import binary_output
from aclib.io.model import Model
from aclib.steps.chain import Chain
from aclib.steps.onnx_graph import Graph, Value
from aclib.steps.registry import build_steps

OPSET, IR_VERSION = 17, 8
LARGEST_BYTES = 2_000_000_000  # of a protocol buffer
INPUT, OUTPUT = "waveform", "posteriors"


def export_onnx(model: Model, path: str) -> None:
    if not path.lower().endswith(".onnx"):
        raise AclibError(f"{path}: the name must end in .onnx")
    if importlib.util.find_spec("onnx") is None:
        raise AclibError("exporting needs the onnx extra: pip install '.[onnx]' in aclib's checkout")
    front_end = front_end_of(model)
    model.check_has_classes()
    graph = Graph()
    with concerning(model.path):
        if sum(values.nbytes for step in model.steps for values in step.arrays.values()) > LARGEST_BYTES:
            raise AclibError("an ONNX file holds at most 2 GB")
        chain = Chain(build_steps(model.steps[1:], CpuBackend(1)))
        rule = RULES[classifier_of(chain).decision_rule](front_end, chain)
        x = front_end.to_onnx(graph, INPUT)
        for step in chain.steps:
            x = step.to_onnx(graph, x)
    metadata = {
        "classes": json.dumps(model.classes),
        "sample_rate": str(front_end.sample_rate),
        "frame_shift": str(rule.frame_shift),
        **rule.onnx_metadata(),
    }
    content = _serialized(graph, x, len(model.classes), metadata)
    with binary_output(path) as file:
        file.write(content)


def _serialized(graph: Graph, posteriors: Value, classes: int, metadata: dict[str, str]) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes = [helper.make_node(node.operator, node.inputs, [node.output], **node.attributes) for node in graph.nodes]
    nodes.append(helper.make_node("Identity", [posteriors], [OUTPUT]))
    inputs = [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["samples"])]
    outputs = [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["frames", classes])]
    constants = [numpy_helper.from_array(values, name) for name, values in graph.constants.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "aclib", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="aclib",
        producer_version=__version__,
    )
    helper.set_model_props(model, metadata)
    return model.SerializeToString()
