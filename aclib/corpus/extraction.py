"""Features for every clip of a corpus, decoding each recording once."""

import hashlib
import itertools
import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from aclib import __version__
from aclib.core.faults import report_faults
from aclib.core.progress import log, tracked
from aclib.corpus.datadir import Clip, DataDir
from aclib.corpus.extracted import Extracted, Recording, extract_recording
from aclib.corpus.recorders import Labels, RecorderSurvey, evenly_spread
from aclib.features import bandwidth
from aclib.features.frontend import FrontEnd
from aclib.io import hdf5
from aclib.io.commands import is_command
from aclib.io.journal import Journal, journal_for
from aclib.io.media import size_and_time
from aclib.io.records import FORMAT_VERSION, Header, Utterance
from aclib.io.tables import is_archive_path, write_table
from aclib.parallel.dispatch import open_jobs
from aclib.parallel.jobs import Jobs, ordered_map

RECORDINGS_PER_TASK = 64
BYTES_PER_TASK = 1 << 27
# The header states the corpus's bandwidth, and a stream starts with its header. So these many recordings from all
# over the corpus are extracted first, and wait for their turn.
PILOT_RECORDINGS = 15
MOST_PILOT_BYTES_HELD = 1 << 28


@dataclass(frozen=True)
class ExtractionOptions:
    margin: float = 1.5  # the seconds kept on either side of a segment, as context
    skip_bad: bool = False  # whether to write the good clips when some cannot be read
    threads: int | None = None  # None for every core
    scheduler: str | None = None  # the address of a Dask cluster to do the work


def extract(
    data: DataDir,
    front_end: FrontEnd,
    target: str,
    options: ExtractionOptions | None = None,
    labels: Labels | None = None,
) -> None:
    """Write the table `target`, in the order of the recordings. Every bad file is reported, not only the first.

    Classes that were recorded differently get a warning. They come from the clips, or else from `labels`.
    """
    options = options or ExtractionOptions()
    margin = math.ceil(options.margin / front_end.frame_shift - 1e-9)
    clips_of: dict[str, list[Clip]] = defaultdict(list)
    for clip in data.clips:
        clips_of[clip.recording].append(clip)

    survey = RecorderSurvey(data, labels or {})
    pilot_names = evenly_spread(list(clips_of), PILOT_RECORDINGS)
    measured = survey.recordings_to_measure() | set(pilot_names)
    working_order = dict.fromkeys([*pilot_names, *clips_of])
    recordings = (Recording(data.recordings[name], clips_of[name], name in measured) for name in working_order)

    with ExitStack() as stack:
        journal = None
        if is_archive_path(target):
            hdf5.check_output(target, hdf5.ARCHIVE)
            if len(clips_of) > 1:
                journal = stack.enter_context(journal_for(target, _signature(data, front_end, margin)))
        # A cluster's workers cannot read our standard input.
        scheduler = None if "-" in data.recordings.values() else options.scheduler
        jobs = stack.enter_context(open_jobs(options.threads, scheduler))
        results = tracked(
            _results(recordings, front_end, margin, jobs, journal), "extracting", len(clips_of), "recordings"
        )

        pilot = _Pilot(stack)
        for name in pilot_names:
            pilot.keep(name, next(results))
        in_order = _in_order(clips_of, pilot, results)
        utterances = _utterances(in_order, front_end, survey, len(data.clips), options.skip_bad)
        write_table(target, _header(front_end, pilot.bandwidths), utterances)


class _Pilot:
    """The results that came before their turn. Past a budget, they wait in temporary files."""

    def __init__(self, stack: ExitStack) -> None:
        self.bandwidths: list[float] = []
        self._stack = stack
        self._fetchers: dict[str, Callable[[], Extracted]] = {}
        self._bytes_held = 0

    def keep(self, name: str, result: Extracted) -> None:
        if result.bandwidth:
            self.bandwidths.append(result.bandwidth)
        if self._bytes_held < MOST_PILOT_BYTES_HELD:
            self._bytes_held += result.frames.nbytes
            self._fetchers[name] = lambda: result
            return
        file = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        file.write(result.to_bytes())
        file.seek(0)
        self._fetchers[name] = lambda: Extracted.from_bytes(file.read())

    def take(self, name: str) -> Extracted | None:
        return self._fetchers.pop(name)() if name in self._fetchers else None


def _in_order(names: Iterable[str], pilot: _Pilot, others: Iterator[Extracted]) -> Iterator[tuple[str, Extracted]]:
    for name in names:
        yield name, pilot.take(name) or next(others)
    next(others, None)  # which ends the progress bar and the threads


def _header(front_end: FrontEnd, bandwidths: Sequence[float]) -> Header:
    """Return the front end's header, with this corpus's typical bandwidth in its history."""
    history = {name: value for name, value in front_end.record.history.items() if name != bandwidth.HISTORY_ENTRY}
    if bandwidths:
        typical = sorted(bandwidths)[(len(bandwidths) - 1) // 2]
        bandwidth.warn_if_narrower(typical, front_end, "a typical recording")
        history[bandwidth.HISTORY_ENTRY] = round(_as_far_as_seen(typical, front_end))
    return replace(front_end.header, steps=(replace(front_end.record, history=history),))


def _as_far_as_seen(hertz: float, front_end: FrontEnd) -> float:
    """What lies above the features' band makes no difference."""
    return min(hertz, front_end.record.options.get("high_freq", hertz))


def _utterances(
    results: Iterable[tuple[str, Extracted]], front_end: FrontEnd, survey: RecorderSurvey, total: int, skip_bad: bool
) -> Iterator[Utterance]:
    faults: list[str] = []
    good = 0
    for name, result in results:
        survey.note(name, result.own_rate, result.bandwidth and _as_far_as_seen(result.bandwidth, front_end))
        faults += result.faults
        good += len(result.cuts)
        if skip_bad or not faults:
            yield from result.utterances()
    report_faults(faults, good, total, "clips", skip_bad)
    survey.warn_of_differences()


def _results(
    recordings: Iterable[Recording], front_end: FrontEnd, margin: int, jobs: Jobs, journal: Journal | None
) -> Iterator[Extracted]:
    """Yield each recording's result: from the journal as far as an earlier run got, and then anew."""
    done = 0
    for entry in journal.replay() if journal else ():
        done += 1
        yield Extracted.from_bytes(entry)
    if done:
        log.info("resuming after %d recordings", done)
    run = jobs.prepare(partial(_extractor, front_end, margin), _share_of_task)
    for result in run(itertools.islice(recordings, done, None)):
        if journal:
            journal.append(result.to_bytes())
        yield result


def _extractor(front_end: FrontEnd, margin: int, threads: int) -> Callable[[Iterable[Recording]], Iterator[Extracted]]:
    job = partial(extract_recording, front_end=front_end, margin=margin)
    return lambda recordings: ordered_map(job, recordings, threads)


def _share_of_task(recording: Recording) -> float:
    size = os.path.getsize(recording.location) if os.path.isfile(recording.location) else 0
    return max(1 / RECORDINGS_PER_TASK, size / BYTES_PER_TASK)


def _signature(data: DataDir, front_end: FrontEnd, margin: int) -> str:
    """Return a digest of all that the results depend on, so that a journal serves only the same job."""
    hashed = hashlib.sha256(repr((__version__, FORMAT_VERSION, front_end.record.description(), margin)).encode())
    for clip in data.clips:
        hashed.update(repr(clip).encode())
    for location in data.recordings.values():
        files = [word.strip("\"'") for word in location.split()] if is_command(location) else [location]
        hashed.update(repr((location, [size_and_time(file) for file in files])).encode())
    return hashed.hexdigest()
