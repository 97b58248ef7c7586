"""A detector's batch source: scenes that the device mixes from crops as they are drawn."""

import numpy as np

from aclib.backend.base import Array, Clock
from aclib.backend.ops.scenes import SceneCrop, SceneSources, Span, crops_of
from aclib.core.arrays import Indices, Matrix
from aclib.corpus.selection import Selection
from aclib.features.augmentation import noise_spectra
from aclib.features.level import NormalizeLevel
from aclib.features.logmel import LogMel
from aclib.features.synthetic_noise import noise_bank
from aclib.nnet.network import Network
from aclib.nnet.training.batches import BatchSource
from aclib.nnet.training.options import Settings
from aclib.nnet.training.scene_drawing import ClipSceneDrawer, SceneDrawer
from aclib.nnet.training.sounds import Sounds

MOST_NOISES, STEPS_PER_NOISE = 1000, 3


class SceneSource(BatchSource):
    """An epoch has `settings.crops` scenes for every scene's length of the data."""

    def __init__(
        self, network: Network, data: Selection, sounds: Sounds, times: int, settings: Settings, budget: int
    ) -> None:
        super().__init__(network, data, sounds.pieces, settings.batch_size, budget, settings.seed)
        self.sounds = sounds
        self._times = times
        self._scenes_per_frame = settings.crops / times
        self._mean = float(self.backend.download(network.input_mean).mean())
        self._scale = float(self.backend.download(network.input_scale).mean())
        logmel, level = data.header.steps
        self._floor = NormalizeLevel(level).options.floor
        if sounds.are_isolated:
            segments = min(
                MOST_NOISES, settings.max_epochs * sum(block.steps for block in self.plan(0)) // STEPS_PER_NOISE + 1
            )
            noise = noise_bank(LogMel(logmel), segments)
        else:
            noise = np.exp(noise_spectra(LogMel(logmel), 0))
        self._noise = self.backend.upload(noise, fp32=False)
        self._spans: Array = None

    def draw(self, clock: Clock) -> tuple[Array, Array]:
        network = self._network
        images = self._buffers.get("batch", self.batch_size, self._times, network.width, 1)
        rows = self.batch_size * self._times // network.stride
        targets = self._buffers.get("targets", rows, len(network.layout.classes), fp32=True)
        sources = SceneSources(self._frames, self._noise, self._spans)
        self.backend.scenes.gather_scenes(sources, self._order, self._mean, self._scale, clock, images, targets)
        return images, targets

    def _bring(self, group: Indices) -> None:
        if self.resident and self._spans is not None:
            return
        super()._bring(group)
        spans = self.sounds.spans.copy()  # those of absent pieces are never looked at
        spans[:, : Span.CLASS] += self._first_rows[self.sounds.span_owners, None]
        self._spans = self.backend.integers(spans.astype(np.int32))

    def _store(self, frames: Matrix, out: Array) -> None:
        """Sounds add up as power. The floor is added again after mixing."""
        self.backend.write(out, np.maximum(np.exp(frames) - self._floor, 0))

    def _examples_in(self, group: Indices) -> Indices:
        scenes_so_far = np.ceil(np.cumsum(self._pieces.rows[group]) * self._scenes_per_frame)
        return np.diff(scenes_so_far, prepend=0).astype(np.int64)

    def _examples(self, group: Indices, random: np.random.Generator) -> Indices:
        kind = ClipSceneDrawer if self.sounds.are_isolated else SceneDrawer
        drawer = kind(self.sounds, group, self._times, self._network.width, len(self._noise), random)
        order, pieces = drawer.draw(int(self._examples_in(group).sum()), np.log(self._floor))
        crops = crops_of(order)
        crops[..., SceneCrop.FIRST_ROW] = self._first_rows[pieces]
        crops[..., SceneCrop.FIRST_SPAN] = self.sounds.span_bounds[pieces]
        crops[..., SceneCrop.END_SPAN] = self.sounds.span_bounds[pieces + 1]
        return order.astype(np.int64)
