"""Steps saved in a released format, turned into the present one. No other module knows that older formats exist.

What is written here describes those releases and must not follow later changes to the presets.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from aclib.io.records import AUDIO_WIDTH, DEFAULT_FRAME_SHIFT, StepRecord

NETWORK_KINDS = ("mlp", "cnn", "rbm")
FORMAT_1_CLIP_SECONDS = 4.0  # it does not say how long its clips were


def migrated(steps: Sequence[StepRecord], version: int) -> tuple[StepRecord, ...]:
    frame_shift = _frame_shift(steps) if version < 3 else None
    if version < 2:
        steps = [_from_format_1(step, frame_shift or DEFAULT_FRAME_SHIFT) for step in steps]
    if version < 3:
        steps = [_from_format_2(step, frame_shift) for step in steps]
    return tuple(steps)


def _frame_shift(steps: Sequence[StepRecord]) -> float | None:
    """Before format 3, only a front end recorded it, and no later step changed it."""
    if not steps or steps[0].input_width != AUDIO_WIDTH or not steps[0].options["sample_rate"]:
        return None
    return float(steps[0].options["frame_shift"] / steps[0].options["sample_rate"])


def _from_format_1(step: StepRecord, frame_shift: float) -> StepRecord:
    if step.kind in NETWORK_KINDS:
        # It saved no centroids to measure a sound's familiarity by.
        step = step.with_options(familiarity="posteriors")
    if step.options.get("classes"):
        median_frames = round(FORMAT_1_CLIP_SECONDS / frame_shift)
        step = replace(step, history={"median_frames": median_frames} | step.history)
    return step


def _from_format_2(step: StepRecord, frame_shift: float | None) -> StepRecord:
    if "digest" in step.options and frame_shift:
        step = replace(step, history=step.history | {"frame_shift": frame_shift})
    if step.kind not in NETWORK_KINDS:
        return step
    # A network was a set of flags. Whatever is left of them afterwards is the same in format 3, or is refused later.
    flags = dict(step.options)
    channels, clip_frames = flags.pop("channels", []), flags.pop("clip_frames", 0)
    peaks, silence = flags.pop("peaks", False), flags.pop("silence", None)
    centroid_loss, centroids_only = flags.pop("centroid_loss", None), flags.pop("centroids_only", False)
    layers = _blocks(channels, min(step.input_width, clip_frames), peaks)
    layers += _dense_layers(flags.pop("hidden"), flags.pop("activation"), flags.pop("embedding", 0))
    if centroids_only:
        head = {"kind": "centroids", "metric": centroid_loss}
    else:
        head = {"kind": "softmax", "centroid_loss": centroid_loss}
    layout = {
        "architecture": "cnn-plus" if peaks else step.kind,
        "layers": layers,
        "head": head if flags["classes"] else None,
        "clip": {"frames": clip_frames, "silence": silence} if channels else None,
    }
    return replace(step, kind="network", options=layout | flags)


def _blocks(channels: list[int], shorter_side: int, peaks: bool) -> list[dict[str, Any]]:
    layers: list[dict[str, Any]] = []
    for depth, count in enumerate(channels):
        is_unpooled_last = peaks and depth == len(channels) - 1
        pool = 2 if shorter_side >> depth > 1 and not is_unpooled_last else 1
        sizes = {"channels": count, "time_pool": pool, "frequency_pool": pool}
        layers.append({"kind": "conv-block", "name": f"block{depth}", **sizes})
    if channels:
        layers.append({"kind": "global-pool", "name": "pool", "peaks": peaks, "dropout": peaks})
    return layers


def _dense_layers(hidden: list[int], activation: str, embedding: int) -> list[dict[str, Any]]:
    layers = [
        {"kind": "dense", "name": f"hidden{depth}", "units": units, "activation": activation, "dropout": True}
        for depth, units in enumerate(hidden)
    ]
    if embedding:
        layers.append(
            {"kind": "dense", "name": "embedding", "units": embedding, "activation": "linear", "dropout": False}
        )
    return layers
