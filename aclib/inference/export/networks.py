"""A network step in ONNX."""

from aclib.backend.ops.conv import NORM_EPSILON
from aclib.core.arrays import Matrix
from aclib.inference.export.graph import Graph, Value
from aclib.nnet.shape import Shape
from aclib.nnet.steps import NetworkStep


def add_network(graph: Graph, step: NetworkStep, x: Value) -> Value:
    shape, arrays, output = step.network.shape, step.record.arrays, step.record.options["output"]

    def dense(name: str, x: Value) -> Value:
        return graph("Gemm", x, arrays[f"{name}.weights"], arrays[f"{name}.bias"], transB=1)

    if shape.silence is not None:
        audible = graph("Greater", graph("ReduceMax", x, axes=[1], keepdims=0), shape.silence)
        all_silent = graph("Not", graph("Greater", graph("ReduceMax", x, keepdims=0), shape.silence))
        x = graph("Compress", x, graph("Or", audible, all_silent), axis=0)
    x = graph("Mul", graph("Sub", x, arrays["input_mean"]), arrays["input_scale"])
    if shape.channels:
        x = _add_blocks(graph, shape, step.record.input_width, arrays, x)
    for number in range(len(shape.hidden)):
        x = graph(shape.activation.capitalize(), dense(f"hidden{number}", x))
    if shape.embedding:
        x = dense("embedding", x)
    if output == "embeddings":
        return x
    if not shape.centroids_only:
        logits = dense("output", x)
    elif shape.centroid_loss == "inner":
        logits = graph("MatMul", x, arrays["centroids"].T)
    else:
        away = graph("Sub", graph("Unsqueeze", x, [1]), arrays["centroids"])
        logits = graph("Neg", graph("ReduceL2", away, axes=[2], keepdims=0))
    logits = graph("Div", logits, float(step.temperature))
    return graph("Softmax" if output == "posteriors" else "LogSoftmax", logits, axis=1)


def _add_blocks(graph: Graph, shape: Shape, width: int, arrays: dict[str, Matrix], x: Value) -> Value:
    length = graph.length(x)
    rows = graph("Mod", graph("Range", 0, graph("Max", length, shape.clip_frames), 1), length)
    x = graph("Unsqueeze", graph("Gather", x, rows), [0, 1])
    for number, pool in enumerate(shape.pools(width)):
        own = {name.split(".")[1]: values for name, values in arrays.items() if name.startswith(f"block{number}.")}
        norm = (own[name] for name in ("gain", "shift", "running_mean", "running_variance"))
        x = graph("BatchNormalization", x, *norm, epsilon=NORM_EPSILON)
        x = graph("Conv", x, own["weights"].transpose(0, 3, 1, 2), own["bias"], pads=[1] * 4)
        x = graph("PRelu", x, own["slopes"][:, None, None])
        x = graph("MaxPool", x, kernel_shape=[pool] * 2, strides=[pool] * 2)
    mean = graph("Flatten", graph("GlobalAveragePool", x))
    if not shape.peaks:
        return mean
    return graph("Add", mean, graph("ReduceMax", graph("ReduceMean", x, axes=[3], keepdims=0), axes=[2], keepdims=0))
