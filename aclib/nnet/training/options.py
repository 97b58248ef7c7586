"""The settings of supervised training: those that a user may give, and the full set that training runs with."""

from dataclasses import dataclass

from aclib.core.errors import AclibError


@dataclass(frozen=True)
class TrainingOptions:
    """Each field is nnet-train's option of that name. None leaves the choice to the architecture."""

    arch: str | None = None
    channels: tuple[int, ...] | None = None
    clip_frames: int | None = None
    embedding: int | None = None
    centroid_loss: str | None = None
    centroid_weight: float | None = None
    centroids_only: bool = False
    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    dropout: float | None = None
    label_smoothing: float | None = None
    augment: bool | None = None
    optimizer: str = "adam"
    learning_rate: float | None = None
    momentum: float = 0.0
    weight_decay: float | None = None
    schedule: str | None = None
    max_epochs: int | None = None
    max_steps: int | None = None
    batch_size: int | None = None
    balance: bool | None = None
    negatives: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.momentum and self.optimizer != "sgd":
            raise AclibError("--momentum goes with --optimizer sgd")
        if self.centroid_weight is not None and (self.centroids_only or not self.centroid_loss):
            raise AclibError("--centroid-weight goes with --centroid-loss, beside a softmax layer")
        if self.centroids_only and self.centroid_loss not in ("l2", "inner"):
            raise AclibError("--centroids-only needs --centroid-loss l2 or inner")
        if self.label_smoothing and self.centroids_only:
            raise AclibError("--label-smoothing needs a softmax layer")


@dataclass(frozen=True)
class Settings:
    optimizer: str
    learning_rate: float
    momentum: float
    weight_decay: float
    schedule: str
    max_epochs: int
    batch_size: int
    balance: bool
    seed: int
    dropout: float
    centroid_weight: float = 0.0
    label_smoothing: float = 0.0
    augment: bool = False
    crops: int = 1  # of each piece in an epoch
