"""What extract-feats is given: a corpus in one of several forms, and the settings that follow from it."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from aclib.core import limits
from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.corpus.datadir import Clip, DataDir, read_data_dir, read_wav_scp, stretches_of
from aclib.features.frontend import FrontEnd, FrontEndOptions, front_end_of
from aclib.io import hdf5
from aclib.io.audio import sample_rate_of
from aclib.io.commands import check_command_allowed, is_command
from aclib.io.media import key_for, source_for
from aclib.io.model import Model, read_model
from aclib.parallel.jobs import ordered_map

HIGHEST_AUDIBLE_RATE = 48000
FRAMES_PER_SHORT_EVENT = 7
SHORTEST_SHIFT_MS, USUAL_SHIFT_MS, LONGEST_SHIFT_MS = 2.0, 10.0, 20.0
SHIFTS_PER_FRAME = 3


def read_source(source: str, allow_commands: bool = False, with_labels: bool = False) -> DataDir:
    """A data directory, a wav.scp, one media file, or `-` for one on standard input."""
    if source == "-":
        return DataDir({"stdin": "-"}, (Clip("stdin", "stdin", "stdin"),))
    path = Path(source.removeprefix("scp:"))
    if path.is_dir() or path.suffix == ".scp" or source.startswith("scp:"):
        fields = ["source", "label"] if with_labels else ["source"]
        data = read_data_dir(path, fields=fields) if path.is_dir() else read_wav_scp(path)
        check_commands(data, source, allow_commands)
        return data
    key = key_for(path.stem)
    if is_command(source):
        raise AclibError(f"{source}: to read a command's output, pipe it into `extract-feats - OUT`")
    return DataDir({key: source}, (Clip(key, key, key if path.is_fifo() else source_for(path)),))


def check_commands(data: DataDir, name: str | Path, allow_commands: bool) -> None:
    """Refuse a wav.scp that holds commands, unless the user has allowed them."""
    for recording, location in data.recordings.items():
        with concerning(f"{name}: {recording}"):
            check_command_allowed(location, allow_commands)


def whole_recordings(data: DataDir) -> DataDir:
    """Return one clip for each recording, under the recording's name and with all the labels in it.

    A recording whose parts have several sources, such as blocks, is its own source, as it is in a bare wav.scp.
    """
    sources: dict[str, set[str]] = defaultdict(set)
    labels: dict[str, set[str]] = defaultdict(set)
    places: dict[str, str] = {}
    for member in data.members:
        sources[member.recording].add(member.source)
        places.setdefault(member.recording, member.place)
    for clip in data.clips:
        labels[clip.recording].update(clip.labels)
    clips = []
    for name in sorted(data.recordings):
        source = min(sources[name]) if len(sources[name]) == 1 else name
        clips.append(Clip(name, name, source, tuple(sorted(labels[name])), place=places[name]))
    return DataDir(data.recordings, tuple(clips))


def front_end_like(path: str) -> FrontEnd:
    """Return the front end of a model, or the one that made an archive."""
    if hdf5.kind_of(path) != hdf5.ARCHIVE:
        return front_end_of(read_model(path))
    with hdf5.open_file(path, hdf5.ARCHIVE) as file, hdf5.reading(path):
        chain = Model(path, hdf5.read_steps(file))
    if not (chain.steps and chain.takes_audio):
        raise AclibError(f"{path}: it holds outside features, so nothing says how to compute more like them")
    return front_end_of(chain)


def front_end_for(
    data: DataDir, kind: str, options: FrontEndOptions, own_rate: bool, own_shift: bool, threads: int | None
) -> FrontEnd:
    """Return a new front end, `mfcc` or `logmel`.

    With `own_rate` the sample rate follows from the corpus's files, and with `own_shift` the frames from its events.
    """
    from aclib.features.logmel import LogMel
    from aclib.features.mfcc import Mfcc

    if own_shift and kind != "logmel":
        raise AclibError("--frame-shift auto goes with --type logmel")
    if own_rate:
        options = replace(options, sample_rate=corpus_rate(data, threads))
    if own_shift:
        return _logmel_for_events(data, options)
    return (Mfcc if kind == "mfcc" else LogMel).create(options)


def _logmel_for_events(data: DataDir, options: FrontEndOptions) -> FrontEnd:
    """Return log mel spectra in which even the corpus's short events span several frames."""
    from aclib.features.logmel import LogMel

    lengths = [event.offset - event.onset for stretch in stretches_of(data) for event in stretch.targets.events]
    if lengths := [length for length in lengths if length < np.inf]:
        short_ms = 1000 * float(np.quantile(lengths, 0.25))
        shift_ms = min(max(short_ms / FRAMES_PER_SHORT_EVENT, SHORTEST_SHIFT_MS), LONGEST_SHIFT_MS)
        reason = f"a quarter of the events last up to {short_ms:.0f} ms"
    else:
        shift_ms, reason = USUAL_SHIFT_MS, "there are no timed events"
    options = replace(options, frame_shift_ms=min(shift_ms, options.frame_length_ms or shift_ms))
    front_end = LogMel.create(options) if options.frame_length_ms else _logmel_with_short_frames(options, shift_ms)
    length_ms = 1000 * front_end.length / front_end.sample_rate
    log.info("frames of %.3g ms, %.3g ms apart, as %s", length_ms, 1000 * front_end.frame_shift, reason)
    return front_end


def _logmel_with_short_frames(options: FrontEndOptions, shift_ms: float) -> FrontEnd:
    """The frame length is the power of two nearest to a few shifts, or else the first that leaves no band empty."""
    from aclib.features.logmel import LogMel

    wanted = SHIFTS_PER_FRAME * shift_ms * options.sample_rate / 1000
    powers = [1 << exponent for exponent in range(1, limits.FRAME_SAMPLES.bit_length())]
    nearest = min(powers, key=lambda power: abs(power - wanted))
    refusals = []
    for samples in powers[powers.index(nearest) :]:
        try:
            return LogMel.create(replace(options, frame_length_ms=1000 * samples / options.sample_rate))
        except AclibError as error:
            refusals.append(error)
    raise refusals[-1]  # what no frame length mends


def corpus_rate(data: DataDir, workers: int | None) -> int:
    """The highest rate in the corpus; one above 48 kHz counts only if half of the recordings reach it."""

    def rate_of(location: str) -> int | None:
        try:
            return sample_rate_of(location)
        except AclibError:
            return None  # extraction reports it with the other bad files

    if any(name == "-" or (os.path.exists(name) and Path(name).is_fifo()) for name in data.recordings.values()):
        raise AclibError("--sample-rate auto cannot read a pipe twice; give the rate")
    rates = sorted(rate for rate in ordered_map(rate_of, data.recordings.values(), workers) if rate) or [16000]
    rate = max(rates[len(rates) // 2], min(rates[-1], HIGHEST_AUDIBLE_RATE))
    log.info("sample rate: %d Hz (the recordings have %s)", rate, ", ".join(map(str, sorted(set(rates)))))
    return rate
