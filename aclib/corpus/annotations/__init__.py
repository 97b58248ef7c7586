"""Long recordings with timed annotations, in any of the tools' formats."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.faults import report_faults
from aclib.core.progress import log, tracked
from aclib.corpus.annotations.delimited import read_delimited
from aclib.corpus.annotations.events import Event
from aclib.corpus.annotations.htk import read_lab, read_mlf
from aclib.corpus.annotations.rttm import read_rttm
from aclib.corpus.annotations.tiers import read_elan, read_textgrid
from aclib.corpus.annotations.timeline import Span, background_of, block_boundaries, in_blocks
from aclib.corpus.datadir import Clip, DataDir, span_within
from aclib.corpus.naming import MediaIndex, absolute, unique_keys
from aclib.io.audio import duration_of
from aclib.io.media import is_media_name, source_for, visible_files
from aclib.io.text import clean
from aclib.parallel.jobs import ordered_map

FEW_RECORDINGS = 10
BLOCKS_IN_CORPUS, SHORTEST_BLOCK_SECONDS = 25, 10.0


@dataclass(frozen=True)
class AnnotationOptions:
    background: bool = True
    point_length: float = 0.5
    blocks: bool | None = None  # None: where there are few recordings
    tiers: tuple[str, ...] = ()
    skip_bad: bool = False


def read_annotated(root: Path, sets: Sequence[str], options: AnnotationOptions, workers: int | None) -> DataDir:
    """Each of `sets` is `[NAME=]PATH`, where PATH is an annotation file or a folder of them."""
    index, events_of = MediaIndex(root), defaultdict(list)
    for text in sets:
        name, _, location = ("", "", text) if Path(text).exists() or "=" not in text else text.partition("=")
        for media, event in _read_set(Path(location), index, options.tiers):
            events_of[media].append(replace(event, label=f"{event.label} ({clean(name)})") if name else event)
    if not events_of:
        raise AclibError(f"{', '.join(sets)}: no events")
    if unused := [str(file.relative_to(root)) for file in index.files if file not in events_of]:
        log.warning("leaving out %d files that have no annotations: %s", len(unused), name_some(unused))

    measured = _measure(sorted(events_of), workers, options.skip_bad)
    few = len({source for _, source in measured.values()}) < FEW_RECORDINGS
    seconds = sum(duration for duration, _ in measured.values())
    block_seconds = max(SHORTEST_BLOCK_SECONDS, seconds / BLOCKS_IN_CORPUS)
    if not (few if options.blocks is None else options.blocks):
        block_seconds = float("inf")
    names, clips = unique_keys(list(measured), root), []
    for media, (duration, source) in measured.items():
        blocks = max(1, round(duration / block_seconds))
        clips += _clips(names[media], source, events_of[media], duration, blocks, options)
    return DataDir({name: absolute(media) for media, name in names.items()}, tuple(clips))


def _readers(tiers: Sequence[str]) -> dict[str, Callable[[Path], list[Event]]]:
    return dict.fromkeys((".csv", ".tsv", ".txt", ".ann"), read_delimited) | {
        ".textgrid": partial(read_textgrid, wanted=tiers),
        ".eaf": partial(read_elan, wanted=tiers),
        ".rttm": read_rttm,
        ".mlf": read_mlf,
        ".lab": read_lab,
    }


def _read_set(location: Path, index: MediaIndex, tiers: Sequence[str]) -> list[tuple[Path, Event]]:
    readers, find = _readers(tiers), cache(index.find)
    files = visible_files(location) if location.is_dir() else [location]
    if others := [str(f) for f in files if f.suffix.lower() not in readers and not is_media_name(f)]:
        if not location.is_dir() or len(others) == len(files):
            raise AclibError(f"{others[0]}: an annotation file ends in {', '.join(readers)}")
        log.warning("leaving out %d files that are in no annotation format: %s", len(others), name_some(others))
    found, name_of = [], dict[Path, str]()
    for file in files:
        if file.suffix.lower() not in readers:
            continue
        bases = (location if location.is_dir() else index.root, location.parent)
        relative = next(
            file.absolute().relative_to(b.absolute()) for b in bases if file.absolute().is_relative_to(b.absolute())
        )
        for event in readers[file.suffix.lower()](file):
            name = event.recording or relative.with_suffix("").as_posix()
            with concerning(event.place):
                media = find(name, relative.parent if event.recording else Path())
                if name_of.setdefault(media, name) != name and not event.recording:
                    raise AclibError(f"both {name_of[media]} and {name} seem to annotate {media}")
            found.append((media, event))
    return found


def _measure(files: Sequence[Path], workers: int | None, skip_bad: bool) -> dict[Path, tuple[float, str]]:
    """Each readable file's duration and source."""

    def measure(file: Path) -> tuple[float, str] | str:
        try:
            return duration_of(file), source_for(file)
        except AclibError as error:
            return f"{file}: {error}"

    results = list(tracked(ordered_map(measure, files, workers), "measuring", len(files), "recordings"))
    good = {file: result for file, result in zip(files, results, strict=True) if not isinstance(result, str)}
    report_faults([result for result in results if isinstance(result, str)], len(good), len(files), "files", skip_bad)
    return good


def _clips(
    recording: str, source: str, events: Sequence[Event], duration: float, blocks: int, options: AnnotationOptions
) -> list[Clip]:
    spans = set()
    for event in events:
        onset, offset = event.onset, event.offset
        if onset == offset:
            onset, offset = max(0, onset - options.point_length / 2), min(onset + options.point_length / 2, duration)
        with concerning(f"{event.place}: {event.label}"):
            spans.add(Span(*span_within(onset, offset, duration), event.label))
    if len(spans) < len(events):
        log.info("%s: %d events repeat others exactly, and count once", recording, len(events) - len(spans))
    ordered = sorted(spans)
    boundaries = block_boundaries(ordered, duration, blocks)
    clips, uses = [], Counter[str]()
    for span, block in in_blocks(
        [*ordered, *(background_of(ordered, duration) if options.background else ())], boundaries
    ):
        key = f"{recording}-{round(1000 * span.onset):09d}-{round(1000 * span.offset):09d}"
        uses[key] += 1
        key += f"-{uses[key]}" if uses[key] > 1 else ""
        clips.append(
            Clip(key, recording, f"{source}-block{block + 1}" if boundaries else source, span.label, span=span[:2])
        )
    return clips
