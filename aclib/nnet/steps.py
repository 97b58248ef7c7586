"""A trained network as a step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aclib.backend.base import Array, Backend
from aclib.backend.cpu.losses import CpuLosses
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.io.records import EVIDENCE, StepRecord
from aclib.nnet.clips import embed_clip, embed_windows
from aclib.nnet.familiarity import CENTROIDS, familiarities
from aclib.nnet.network import Network
from aclib.nnet.shape import Shape
from aclib.steps.step import Step, digest

NETWORK_KINDS = ("mlp", "cnn", "rbm")
ROWS_PER_PASS = 4096


def record_of(network: Network, history: dict[str, Any]) -> StepRecord:
    arrays, classes = network.weights(), network.shape.classes
    options = network.shape.options() | {
        "embedding_width": network.embedding_width,
        "output": "posteriors" if classes else "embeddings",
        "digest": digest(arrays),
    }
    return StepRecord(
        network.shape.kind, network.width, len(classes) or network.embedding_width, options, arrays, history
    )


def with_output(record: StepRecord, output: str) -> StepRecord:
    """The same network, giving posteriors, log-posteriors or embeddings."""
    if output != "embeddings" and not record.options["classes"]:
        raise AclibError("a stack of RBMs has no classes; train on it with nnet-train --init")
    width = record.options["embedding_width"] if output == "embeddings" else len(record.options["classes"])
    return replace(record.with_options(output=output), output_width=width)


class NetworkStep(Step):
    on_device = True

    def __init__(self, record: StepRecord, backend: Backend) -> None:
        super().__init__(record)
        self.network = Network(backend, record.input_width, Shape.from_options(record.options))
        self.network.load(record.arrays)
        self._output, self.temperature = record.options["output"], record.options.get("temperature", 1)
        if self.network.blocks:
            self.context, self.pools = None, True

    def columns(self, input_columns: tuple[str, ...]) -> tuple[str, ...]:
        return self.record.class_columns

    def apply(self, frames: Matrix) -> Matrix:
        if self.pools:
            return self._finish(embed_clip(self.network, frames))
        parts = (frames[first : first + ROWS_PER_PASS] for first in range(0, len(frames), ROWS_PER_PASS))
        return np.concatenate([self._finish(self.network.embed(self.network.normalize(part))) for part in parts])

    def summarize(self, clips: Sequence[Matrix]) -> Matrix:
        if self.pools and max(map(len, clips)) <= self.network.shape.clip_frames:
            return self._finish(embed_windows(self.network, clips))
        return super().summarize(clips)

    def _finish(self, embeddings: Array) -> Matrix:
        if self._output == "embeddings":
            return self.network.backend.download(embeddings)
        logs = self.network.log_posteriors(embeddings)
        if self.temperature != 1:
            logs /= np.float32(self.temperature)
            CpuLosses().log_softmax(logs)
        if self._output != EVIDENCE:
            return np.exp(logs) if self._output == "posteriors" else logs
        if CENTROIDS not in self.record.arrays:  # format 1 has none, so the posteriors stand in
            return np.hstack([logs, np.exp(logs)])
        return np.hstack([logs, familiarities(self.record.arrays, self.network.backend.download(embeddings))])
