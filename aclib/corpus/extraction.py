"""Features for every clip of a corpus, decoding each recording once."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from aclib.corpus.datadir import Clip, DataDir, read_data_dir, read_wav_scp
from aclib.errors import AclibError, concerning
from aclib.faults import report_faults
from aclib.features.frontend import FrontEnd
from aclib.io.audio import read_audio, sample_rate_of
from aclib.io.commands import check_command_allowed, is_command
from aclib.io.media import key_for, source_for
from aclib.io.records import Matrix, Utterance
from aclib.jobs import ordered_map
from aclib.progress import log, tracked

OVERSHOOT_SECONDS = 0.5  # how far a segment may run past its recording, as in Kaldi
HIGHEST_AUDIBLE_RATE = 48000


@dataclass(frozen=True)
class Extracted:
    utterances: list[Utterance] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def read_source(source: str, allow_commands: bool = False) -> DataDir:
    """A data directory, a wav.scp, one media file, or `-` for one on standard input."""
    if source == "-":
        return DataDir({"stdin": "-"}, (Clip("stdin", "stdin", "stdin"),))
    path = Path(source.removeprefix("scp:"))
    if path.is_dir() or path.suffix == ".scp" or source.startswith("scp:"):
        data = read_data_dir(path) if path.is_dir() else read_wav_scp(path)
        for name, location in data.recordings.items():
            with concerning(f"{source}: {name}"):
                check_command_allowed(location, allow_commands)
        return data
    key = key_for(path.stem)
    if is_command(source):
        raise AclibError(f"{source}: to read a command's output, pipe it into `extract-feats - OUT`")
    return DataDir({key: source}, (Clip(key, key, key if path.is_fifo() else source_for(path)),))


def corpus_rate(data: DataDir, workers: int | None) -> int:
    """The highest rate in the corpus; one above 48 kHz counts only if half of the recordings reach it."""

    def rate_of(location: str) -> int | None:
        try:
            return sample_rate_of(location)
        except AclibError:
            return None  # extraction reports it with the other bad files

    if any(location == "-" or Path(location).is_fifo() for location in data.recordings.values()):
        raise AclibError("--sample-rate auto cannot read a pipe twice; give the rate")
    rates = sorted(rate for rate in ordered_map(rate_of, data.recordings.values(), workers) if rate) or [16000]
    rate = max(rates[len(rates) // 2], min(rates[-1], HIGHEST_AUDIBLE_RATE))
    log.info("sample rate: %d Hz (the recordings have %s)", rate, ", ".join(map(str, sorted(set(rates)))))
    return rate


def extract(
    data: DataDir, front_end: FrontEnd, margin_seconds: float, skip_bad: bool, workers: int | None
) -> Iterator[Utterance]:
    """The utterances, recording by recording. Every bad file is reported, not only the first."""
    clips_of = defaultdict(list)
    for clip in data.clips:
        clips_of[clip.recording].append(clip)
    margin = math.ceil(margin_seconds / front_end.frame_shift - 1e-9)

    def job(recording: str) -> Extracted:
        return _extract_recording(data.recordings[recording], clips_of[recording], front_end, margin)

    faults: list[str] = []
    good = 0
    for result in tracked(ordered_map(job, clips_of, workers), "extracting", len(clips_of), "recordings"):
        faults += result.faults
        good += len(result.utterances)
        if skip_bad or not faults:
            yield from result.utterances
    report_faults(faults, good, len(data.clips), "clips", skip_bad)


def _extract_recording(location: str, clips: Sequence[Clip], front_end: FrontEnd, margin: int) -> Extracted:
    samples = 0

    def counted() -> Iterator[Matrix]:
        nonlocal samples
        for block in read_audio(location, front_end.sample_rate):
            samples += len(block)
            yield block

    try:
        frames = np.concatenate(list(front_end.stream(counted())))
    except AclibError as error:
        listed = f" ({clips[0].recording})" if clips[0].place else ""
        return Extracted(faults=[f"{'standard input' if location == '-' else location}{listed}: {error}"])
    result = Extracted()
    for clip in clips:
        try:
            result.utterances.append(_cut(clip, frames, samples / front_end.sample_rate, front_end, margin))
        except AclibError as error:
            result.faults.append(f"{clip.place}: {clip.key} {error}")
    return result


def _cut(clip: Clip, frames: Matrix, duration: float, front_end: FrontEnd, margin: int) -> Utterance:
    """The frames whose centres lie in the clip, at least one, on the grid of the whole recording."""
    if clip.span is None:
        return Utterance(clip.key, frames, clip.source)
    onset, offset = clip.span[0], duration if clip.span[1] == -1 else clip.span[1]
    if onset >= duration:
        raise AclibError(f"starts at {onset:.3f} s, after the recording ends at {duration:.3f} s")
    if offset > duration + OVERSHOOT_SECONDS:
        raise AclibError(f"ends at {offset:.3f} s, well after the recording ends at {duration:.3f} s")
    first, last = (math.ceil((time - front_end.first_centre) / front_end.frame_shift - 1e-6) for time in (onset, offset))
    first = min(max(first, 0), len(frames) - 1)
    last = min(max(last, first + 1), len(frames))
    left, right = min(margin, first), min(margin, len(frames) - last)
    padded = frames[first - left : last + right].copy()
    return Utterance(clip.key, padded, clip.source, first * front_end.frame_shift, (left, right))
