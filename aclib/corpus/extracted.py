"""The features of one recording, cut into its clips. Clips whose margins overlap share the same frames."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.corpus.datadir import Clip, span_within
from aclib.features.bandwidth import BandwidthMeter
from aclib.features.frontend import FrontEnd
from aclib.io.audio import read_audio
from aclib.io.records import Utterance


class Recording(NamedTuple):
    location: str  # a path or a command
    clips: Sequence[Clip]
    measure_bandwidth: bool


class Cut(NamedTuple):
    """Where a clip lies among its recording's frames."""

    key: str
    source: str
    start: float  # in seconds
    first_row: int  # of its left margin
    rows: int  # with both margins
    left: int
    right: int


@dataclass(frozen=True)
class Extracted:
    """One recording's outcome, as it is held, journalled, and sent from a cluster's workers."""

    frames: Matrix  # only those that lie in some clip or margin
    cuts: list[Cut] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    own_rate: int | None = None
    bandwidth: float | None = None  # in Hz, if it was measured

    def utterances(self) -> Iterator[Utterance]:
        for cut in self.cuts:
            padded = self.frames[cut.first_row : cut.first_row + cut.rows]
            yield Utterance(cut.key, padded, cut.source, cut.start, (cut.left, cut.right))

    def to_bytes(self) -> bytes:
        """Return a line of JSON, and then the frames."""
        fields = [self.frames.shape, self.cuts, self.faults, self.own_rate, self.bandwidth]
        return b"\n".join([json.dumps(fields).encode(), np.ascontiguousarray(self.frames, "<f4").reshape(-1).data])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Extracted":
        line_end = data.index(b"\n")
        shape, cuts, faults, own_rate, bandwidth = json.loads(data[:line_end])
        frames = np.frombuffer(data[line_end + 1 :], "<f4").reshape(shape)
        return cls(frames, [Cut(*cut) for cut in cuts], faults, own_rate, bandwidth)


def extract_recording(recording: Recording, front_end: FrontEnd, margin: int) -> Extracted:
    """Decode the recording once, and give each clip up to `margin` frames on either side. Faults are collected."""
    width = front_end.record.output_width
    meter = BandwidthMeter(front_end.sample_rate)
    own_rates: list[int] = []
    sample_count = 0

    def samples() -> Iterator[Matrix]:
        nonlocal sample_count
        for block in read_audio(recording.location, front_end.sample_rate, own_rates.append):
            sample_count += len(block)
            if recording.measure_bandwidth:
                meter.feed(block)
            yield block

    gathered = bytearray()  # which grows in place, where joining a list would need twice the room
    try:
        for block in front_end.stream(samples()):
            gathered += block.data
    except AclibError as error:
        return Extracted(np.empty((0, width), np.float32), faults=[f"{_name_of(recording)}: {error}"])
    frames = np.frombuffer(gathered, np.float32).reshape(-1, width)

    cuts, faults = [], []
    for clip in recording.clips:
        try:
            cuts.append(_cut(clip, len(frames), sample_count / front_end.sample_rate, front_end, margin))
        except AclibError as error:
            faults.append(f"{clip.place}: {clip.key}: {error}")
    return Extracted(*_without_unused_frames(frames, cuts), faults, max(own_rates), meter.bandwidth())


def _name_of(recording: Recording) -> str:
    name = "standard input" if recording.location == "-" else recording.location
    first = recording.clips[0]
    return f"{name} ({first.recording})" if first.place else name


def _cut(clip: Clip, frame_count: int, duration: float, front_end: FrontEnd, margin: int) -> Cut:
    """A segment has the frames whose centres lie in it, at least one, on the grid of the whole recording."""
    if clip.span is None:
        return Cut(clip.key, clip.source, 0.0, 0, frame_count, 0, 0)
    first, last = (
        math.ceil((time - front_end.first_centre) / front_end.frame_shift - 1e-6)
        for time in span_within(*clip.span, duration)
    )
    first = min(max(first, 0), frame_count - 1)
    last = min(max(last, first + 1), frame_count)
    left = min(margin, first)
    right = min(margin, frame_count - last)
    rows = left + last - first + right
    return Cut(clip.key, clip.source, first * front_end.frame_shift, first - left, rows, left, right)


def _without_unused_frames(frames: Matrix, cuts: list[Cut]) -> tuple[Matrix, list[Cut]]:
    """A few events in a long recording need only a little of it."""
    if any(cut.rows == len(frames) for cut in cuts):
        return frames, cuts
    is_used = np.zeros(len(frames), bool)
    for cut in cuts:
        is_used[cut.first_row : cut.first_row + cut.rows] = True
    if is_used.all():
        return frames, cuts
    new_rows = np.cumsum(is_used) - 1
    return frames[is_used], [cut._replace(first_row=int(new_rows[cut.first_row])) for cut in cuts]
