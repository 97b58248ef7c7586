"""What kind of network, and how large: all that a model needs beside its weights."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from aclib.backend.ops.conv import CHANNEL_GROUP, MOST_CHANNELS
from aclib.core import limits
from aclib.core.errors import AclibError


@dataclass(frozen=True)
class Shape:
    hidden: tuple[int, ...]
    activation: str
    classes: tuple[str, ...]  # none for a stack of RBMs
    channels: tuple[int, ...] = ()  # of each convolutional block; none for an MLP
    clip_frames: int = 0  # the length that a CNN is trained on
    embedding: int = 0  # the width of a linear layer before the classifier, if any
    centroid_loss: str | None = None
    centroids_only: bool = False
    peaks: bool = False  # whether a CNN adds each channel's peak over time to its mean; its last block does not pool
    silence: float | None = None  # a CNN leaves out frames with no value above this
    log_offset: float | None = None  # of log mel spectra that a CNN takes relative to the clip's loudest frame

    def __post_init__(self) -> None:
        limits.check("the number of layers", len(self.hidden) + len(self.channels), limits.LAYERS)
        limits.check("the width of a layer", max((self.embedding, *self.hidden)), limits.LAYER_WIDTH)
        limits.check("the channels of a block", max(self.channels, default=0), MOST_CHANNELS)
        limits.check("the training length in frames", self.clip_frames, limits.CONTEXT_FRAMES)
        if any(channels % CHANNEL_GROUP for channels in self.channels):
            raise AclibError(f"each block's channels must be a multiple of {CHANNEL_GROUP}")
        if self.centroids_only and self.centroid_loss not in ("l2", "inner"):
            raise AclibError("--centroids-only needs --centroid-loss l2 or inner")
        if self.centroid_loss and not (self.hidden or self.channels or self.embedding):
            raise AclibError("a centroid loss needs a hidden layer to shape")

    @property
    def kind(self) -> str:
        return "cnn" if self.channels else "mlp" if self.classes else "rbm"

    def pools(self, width: int) -> list[int]:
        """Each block halves time and frequency, for as long as both can be halved."""
        pooled = len(self.channels) - self.peaks
        sides = (min(width, self.clip_frames) >> depth for depth in range(len(self.channels)))
        return [2 if side > 1 and depth < pooled else 1 for depth, side in enumerate(sides)]

    def options(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Shape":
        values: dict[str, Any] = {field.name: options[field.name] for field in fields(cls) if field.name in options}
        values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        return cls(**values)
