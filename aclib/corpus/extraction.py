"""Features for every clip of a corpus, decoding each recording once."""

import hashlib
import io
import itertools
import json
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from aclib import __version__
from aclib.core.arrays import Matrix
from aclib.core.errors import AclibError
from aclib.core.faults import report_faults
from aclib.core.progress import log, tracked
from aclib.corpus.datadir import Clip, DataDir, span_within
from aclib.features.frontend import FrontEnd
from aclib.io import stream
from aclib.io.audio import read_audio
from aclib.io.commands import is_command
from aclib.io.journal import Journal, journal_for
from aclib.io.media import size_and_time
from aclib.io.records import Utterance
from aclib.io.tables import is_archive_path, write_table
from aclib.parallel.jobs import Jobs, ordered_map

RECORDINGS_PER_TASK, BYTES_PER_TASK = 64, 1 << 27
Recording = tuple[str, Sequence[Clip]]  # its location and its clips


@dataclass(frozen=True)
class Extracted:
    """One recording's outcome."""

    utterances: list[Utterance] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        buffer.write(json.dumps(self.faults).encode() + b"\n")
        stream.write_utterances(buffer, self.utterances)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, width: int) -> "Extracted":
        buffer = io.BytesIO(data)
        faults = json.loads(buffer.readline())
        return cls(list(stream.read_utterances(buffer, width)), faults)


def extract(data: DataDir, front_end: FrontEnd, target: str, margin_seconds: float, skip_bad: bool, jobs: Jobs) -> None:
    """Write the table `target`. Every bad file is reported, not only the first."""
    margin = math.ceil(margin_seconds / front_end.frame_shift - 1e-9)

    def utterances(journal: Journal | None) -> Iterator[Utterance]:
        faults, good = list[str](), 0
        results = _results(data, front_end, margin, jobs, journal)
        for result in tracked(results, "extracting", len(data.recordings), "recordings"):
            faults += result.faults
            good += len(result.utterances)
            if skip_bad or not faults:
                yield from result.utterances
        report_faults(faults, good, len(data.clips), "clips", skip_bad)

    resumable = len(data.recordings) > 1 and is_archive_path(target)
    with journal_for(target, _signature(data, front_end, margin)) if resumable else nullcontext() as journal:
        write_table(target, front_end.header, utterances(journal))


def _results(
    data: DataDir, front_end: FrontEnd, margin: int, jobs: Jobs, journal: Journal | None
) -> Iterator[Extracted]:
    clips_of = defaultdict(list)
    for clip in data.clips:
        clips_of[clip.recording].append(clip)

    done = 0
    for entry in journal.replay() if journal else ():
        done += 1
        yield Extracted.from_bytes(entry, front_end.record.output_width)
    if done:
        log.info("resuming after %d recordings", done)
    recordings = ((data.recordings[name], clips_of[name]) for name in itertools.islice(clips_of, done, None))
    for result in jobs.prepare(partial(_extractor, front_end, margin), _share_of_task)(recordings):
        if journal:
            journal.append(result.to_bytes())
        yield result


def _extractor(front_end: FrontEnd, margin: int, threads: int) -> Callable[[Iterable[Recording]], Iterator[Extracted]]:
    return lambda recordings: ordered_map(
        lambda both: _extract_recording(*both, front_end, margin), recordings, threads
    )


def _share_of_task(recording: Recording) -> float:
    size = os.path.getsize(recording[0]) if os.path.isfile(recording[0]) else 0
    return max(1 / RECORDINGS_PER_TASK, size / BYTES_PER_TASK)


def _signature(data: DataDir, front_end: FrontEnd, margin: int) -> str:
    hashed = hashlib.sha256(repr((__version__, front_end.record.description(), margin)).encode())
    for clip in data.clips:
        hashed.update(repr(clip).encode())
    for location in data.recordings.values():
        files = [word.strip("\"'") for word in location.split()] if is_command(location) else [location]
        hashed.update(repr((location, [size_and_time(file) for file in files])).encode())
    return hashed.hexdigest()


def _extract_recording(location: str, clips: Sequence[Clip], front_end: FrontEnd, margin: int) -> Extracted:
    samples, gathered = 0, bytearray()

    def counted() -> Iterator[Matrix]:
        nonlocal samples
        for block in read_audio(location, front_end.sample_rate):
            samples += len(block)
            yield block

    try:
        for block in front_end.stream(counted()):
            gathered += block.data  # which grows in place, where joining a list would need twice the room
    except AclibError as error:
        listed = f" ({clips[0].recording})" if clips[0].place else ""
        return Extracted(faults=[f"{'standard input' if location == '-' else location}{listed}: {error}"])
    frames, result = np.frombuffer(gathered, np.float32).reshape(-1, front_end.record.output_width), Extracted()
    for clip in clips:
        try:
            result.utterances.append(_cut(clip, frames, samples / front_end.sample_rate, front_end, margin))
        except AclibError as error:
            result.faults.append(f"{clip.place}: {clip.key}: {error}")
    return result


def _cut(clip: Clip, frames: Matrix, duration: float, front_end: FrontEnd, margin: int) -> Utterance:
    """The frames whose centres lie in the clip, at least one, on the grid of the whole recording."""
    if clip.span is None:
        return Utterance(clip.key, frames, clip.source)
    onset, offset = span_within(*clip.span, duration)
    first, last = (
        math.ceil((time - front_end.first_centre) / front_end.frame_shift - 1e-6) for time in (onset, offset)
    )
    first = min(max(first, 0), len(frames) - 1)
    last = min(max(last, first + 1), len(frames))
    left, right = min(margin, first), min(margin, len(frames) - last)
    padded = frames[first - left : last + right].copy()
    return Utterance(clip.key, padded, clip.source, first * front_end.frame_shift, (left, right))
