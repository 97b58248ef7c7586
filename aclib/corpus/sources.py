"""What extract-feats is given: a corpus in one of several forms, and the settings that follow from it."""

import os
from dataclasses import replace
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.corpus.datadir import Clip, DataDir, read_data_dir, read_wav_scp
from aclib.features.frontend import FrontEnd, FrontEndOptions
from aclib.io.audio import sample_rate_of
from aclib.io.commands import check_command_allowed, is_command
from aclib.io.media import key_for, source_for
from aclib.parallel.jobs import ordered_map

HIGHEST_AUDIBLE_RATE = 48000


def read_source(source: str, allow_commands: bool = False) -> DataDir:
    """A data directory, a wav.scp, one media file, or `-` for one on standard input."""
    if source == "-":
        return DataDir({"stdin": "-"}, (Clip("stdin", "stdin", "stdin"),))
    path = Path(source.removeprefix("scp:"))
    if path.is_dir() or path.suffix == ".scp" or source.startswith("scp:"):
        data = read_data_dir(path, fields=["source"]) if path.is_dir() else read_wav_scp(path)
        for name, location in data.recordings.items():
            with concerning(f"{source}: {name}"):
                check_command_allowed(location, allow_commands)
        return data
    key = key_for(path.stem)
    if is_command(source):
        raise AclibError(f"{source}: to read a command's output, pipe it into `extract-feats - OUT`")
    return DataDir({key: source}, (Clip(key, key, key if path.is_fifo() else source_for(path)),))


def front_end_for(data: DataDir, kind: str, options: FrontEndOptions, own_rate: bool, threads: int | None) -> FrontEnd:
    """Return a new front end, `mfcc` or `logmel`. With `own_rate`, the corpus's sample rate replaces the option's."""
    from aclib.features.logmel import LogMel
    from aclib.features.mfcc import Mfcc

    if own_rate:
        options = replace(options, sample_rate=corpus_rate(data, threads))
    return (Mfcc if kind == "mfcc" else LogMel).create(options)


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
