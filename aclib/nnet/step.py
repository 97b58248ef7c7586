"""A trained network as a step."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np

from aclib.backend.base import Array, Backend
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.typed import from_json, to_json
from aclib.io.records import StepRecord
from aclib.nnet.embedding import context_rows, embed_clip, embed_frames, embed_short_clips, with_context
from aclib.nnet.familiarity import CENTROIDS, ORIGIN, familiarities
from aclib.nnet.layers.layer import Pass
from aclib.nnet.layout import Layout
from aclib.nnet.network import Network
from aclib.steps.classifier import EVIDENCE, Classifier
from aclib.steps.history import History
from aclib.steps.onnx_graph import Graph, Value
from aclib.steps.step import digest
from aclib.steps.streaming import Context, joined

# Until calibration sets it. A single frame is less typical of its class than a whole clip is.
CLIP_FAMILIARITY, FRAME_FAMILIARITY = 0.6, 0.5


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(Layout):
    embedding_width: int
    digest: str
    output: Literal["posteriors", "log-posteriors", "embeddings", "evidence"]
    temperature: float = 1.0
    familiarity: Literal["centroids", "posteriors", "none"] = "centroids"  # what it is measured by


class NetworkStep(Classifier[NetworkOptions]):
    kind = "network"
    options_type = NetworkOptions

    def __init__(self, record: StepRecord, backend: Backend | None = None) -> None:
        super().__init__(record)
        assert backend is not None
        self.network = Network(backend, record.input_width, self.options)
        self.network.load(record.arrays)
        self.classes = self.options.classes
        self.needs_whole = self.pools = self.network.pools
        self.clip_frames = self.options.clip.frames if self.options.clip else 0
        self.uncalibrated_familiarity = CLIP_FAMILIARITY if self.pools else FRAME_FAMILIARITY

    @property
    def decision_rule(self) -> str:
        return self.network.head.decision_rule

    @property
    def output_width(self) -> int:
        return self.network.embedding_width if self.options.output == "embeddings" else len(self.classes)

    @property
    def stride(self) -> int:
        return 1 if self.pools else self.network.stride

    @property
    def context(self) -> Context:
        frames = 0 if self.pools else context_rows(self.network) * self.stride
        return frames, frames

    def padded(self, blocks: Iterable[Matrix]) -> Iterator[Matrix]:
        return with_context(self.network, blocks)

    def transform(self, window: Matrix) -> Matrix:
        if self.options.clip:
            return self._outputs(embed_clip(self.network, self.options.clip, window))
        return joined(map(self._outputs, embed_frames(self.network, window)))

    def summarize(self, clips: Sequence[Matrix]) -> Matrix:
        if self.options.clip and max(map(len, clips)) <= self.clip_frames:
            return self._outputs(embed_short_clips(self.network, self.options.clip, clips))
        return super().summarize(clips)

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        if self.options.clip:
            x = self.network.embed_in_onnx(graph, self.options.clip.to_onnx(graph, x))
        else:
            x = self._frames_in_onnx(graph, x)
        if self.options.output == "embeddings":
            return x
        logs = self.network.head.to_onnx(graph, x, self.options.temperature)
        return graph("Exp", logs) if self.options.output == "posteriors" else logs

    def _frames_in_onnx(self, graph: Graph, x: Value) -> Value:
        if self.span == 1:
            return self.network.embed_in_onnx(graph, x)
        before, after = self.context
        count = graph("Div", graph("Add", graph.length(x), self.stride - 1), self.stride)
        frames = graph("Range", -before, graph("Add", graph("Mul", count, self.stride), after), 1)
        rows = self.network.embed_in_onnx(graph, graph.mirrored_rows_at(x, frames))
        return graph("Gather", rows, graph("Add", graph("Range", 0, count, 1), before // self.stride))

    def _outputs(self, embeddings: Array) -> Matrix:
        network, output = self.network, self.options.output
        if output == "embeddings":
            return network.backend.download(embeddings)
        logits = network.head.logits(embeddings, Pass(len(embeddings)))
        logs = network.head.log_posteriors(logits, self.options.temperature)
        if output == EVIDENCE:
            return np.hstack([logs, self._familiarities(embeddings, logs)])
        return np.exp(logs) if output == "posteriors" else logs

    def _familiarities(self, embeddings: Array, log_posteriors: Matrix) -> Matrix:
        if self.options.familiarity == "none":
            return np.ones_like(log_posteriors)
        if self.options.familiarity == "posteriors":
            return np.exp(log_posteriors)
        width = self.network.embedding_width
        origin = self.array(ORIGIN, width)
        centroids = self.array(CENTROIDS, len(self.classes), width)
        return familiarities(origin, centroids, self.network.backend.download(embeddings))


def record_of(network: Network, history: History, familiarity_arrays: dict[str, Matrix] | None = None) -> StepRecord:
    """Return the network as a saved step. Without the arrays, every sound counts as familiar."""
    weights, layout = network.weights(), network.layout
    options = NetworkOptions(
        **vars(layout),
        embedding_width=network.embedding_width,
        digest=digest(weights),
        output="posteriors" if layout.classes else "embeddings",
        familiarity="centroids" if familiarity_arrays else "none",
    )
    return StepRecord(
        NetworkStep.kind,
        network.width,
        len(layout.classes) or network.embedding_width,
        to_json(options),
        weights | (familiarity_arrays or {}),
        history.saved(),
        stride=1 if network.pools else network.stride,
    )


def layout_of(record: StepRecord) -> Layout:
    options = from_json(NetworkOptions, record.options)
    return Layout(**{field.name: getattr(options, field.name) for field in fields(Layout)})


def with_output(record: StepRecord, output: str | None) -> StepRecord:
    """Return the same network, giving posteriors, log-posteriors or embeddings; None keeps its own output."""
    options = from_json(NetworkOptions, record.options)
    output = output or options.output
    if output != "embeddings" and not options.classes:
        raise AclibError("a stack of RBMs has no classes; train on it with nnet-train --init")
    width = options.embedding_width if output == "embeddings" else len(options.classes)
    return replace(record.with_options(output=output), output_width=width)
