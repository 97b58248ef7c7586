"""The feature steps in ONNX."""

import numpy as np
from onnx import TensorProto

from aclib.features import mfcc
from aclib.features.deltas import Deltas
from aclib.features.frontend import FrontEnd
from aclib.features.normalize import SMALLEST_DEVIATION, NormalizeUtterance
from aclib.features.pooling import PoolStats
from aclib.features.splice import SparseSplice, SpliceDct
from aclib.inference.export.graph import Graph, Value


def add_mfcc(graph: Graph, step: FrontEnd, samples: Value) -> Value:
    windows = _windows(graph, step, samples)
    centred = graph("Mul", graph("Sub", windows, graph("ReduceMean", windows, axes=[1])), float(mfcc.INT16_SCALE))
    previous = graph("Gather", centred, np.maximum(np.arange(step.length) - 1, 0), axis=1)
    power = _mel_power(graph, step, graph("Sub", centred, graph("Mul", previous, mfcc.PRE_EMPHASIS)))
    cepstra = graph("MatMul", graph("Log", graph("Max", power, mfcc.LOG_FLOOR)), step.record.arrays["cepstral_bases"])
    energy = graph("Log", graph("Max", graph("ReduceSumSquare", centred, axes=[1]), mfcc.LOG_FLOOR))
    return graph("Concat", cepstra, energy, axis=1)


def add_logmel(graph: Graph, step: FrontEnd, samples: Value) -> Value:
    power = _mel_power(graph, step, _windows(graph, step, graph("Pad", samples, [step.length // 2] * 2)))
    return graph("Log", graph("Add", power, step.record.options["log_offset"]))


def add_splice_dct(graph: Graph, step: SpliceDct, x: Value) -> Value:
    windows = _neighbours(graph, x, np.arange(-step.context[0], step.context[1] + 1))
    if step.bases is not None:
        windows = graph("MatMul", graph("Transpose", windows, perm=[0, 2, 1]), step.bases)
    return graph("Flatten", windows)


def add_sparse_splice(graph: Graph, step: SparseSplice, x: Value) -> Value:
    return graph("Flatten", _neighbours(graph, x, step.offsets))


def add_pool_stats(graph: Graph, step: PoolStats, x: Value) -> Value:
    half = step.window // 2
    places = graph("Range", -half, graph("Add", graph.length(x), half), 1)

    def moved(by: int) -> Value:
        return graph("Gather", x, graph("Clip", graph("Add", places, by), 0, graph("Sub", graph.length(x), 1)))

    def slide(operator: str, values: Value) -> Value:
        pooled = graph(operator, graph("Unsqueeze", values, [0, 1]), kernel_shape=[step.window, 1])
        return graph("Squeeze", pooled, [0, 1])

    centre = moved(0)
    changes = [graph("Sub", moved(lag - lag // 2), moved(-(lag // 2))) for lag in step.lags]
    if step.lags:
        width = step.record.input_width
        changes.append(graph("Sub", *(graph("Slice", centre, [first], [first + width - 1], [1]) for first in (1, 0))))
    mean = slide("AveragePool", centre)
    above = (graph("Sub", values, mean) for values in (slide("MaxPool", centre), x))
    return graph("Concat", mean, *above, *(slide("AveragePool", graph("Abs", change)) for change in changes), axis=1)


def add_deltas(graph: Graph, step: Deltas, x: Value) -> Value:
    reach = step.context[0]
    filters = np.array([np.pad(taps, reach - len(taps) // 2) for taps in step.filters])
    return graph("Flatten", graph("MatMul", filters, _neighbours(graph, x, np.arange(-reach, reach + 1))))


def add_normalize(graph: Graph, step: NormalizeUtterance, x: Value) -> Value:
    # In float64, so that a constant value's deviation stays below the threshold.
    exact = graph("Cast", x, to=TensorProto.DOUBLE)
    centred = graph("Sub", x, graph("Cast", graph("ReduceMean", exact, axes=[0]), to=TensorProto.FLOAT))
    if not step.record.options["variance"]:
        return centred
    deviation = graph("Sqrt", graph("ReduceMean", graph("Mul", centred, centred), axes=[0]))
    return graph("Div", centred, graph("Where", graph("Greater", deviation, SMALLEST_DEVIATION), deviation, 1.0))


def _neighbours(graph: Graph, x: Value, offsets: np.ndarray) -> Value:
    return graph.windows(x, graph.length(x), 1, offsets)


def _windows(graph: Graph, step: FrontEnd, samples: Value) -> Value:
    lacking = graph("Max", graph("Sub", step.length, graph.length(samples)), 0)
    padded = graph("Pad", samples, graph("Mul", lacking, [0, 1]))
    return graph.windows(
        padded, graph("Sub", graph.length(padded), step.length - 1), step.shift, np.arange(step.length)
    )


def _mel_power(graph: Graph, step: FrontEnd, windows: Value) -> Value:
    padded = graph("Pad", graph("Mul", windows, step.record.arrays["window"]), [0, 0, 0, step.fft_size - step.length])
    # onnxruntime's float32 FFT is too noisy for the logs of quiet bands.
    signal = graph("Cast", graph("Unsqueeze", padded, [2]), to=TensorProto.DOUBLE)
    spectrum = graph("Cast", graph("DFT", signal, axis=1, onesided=1), to=TensorProto.FLOAT)
    return graph("MatMul", graph("ReduceSumSquare", spectrum, axes=[2], keepdims=0), step.record.arrays["mel_filters"])
