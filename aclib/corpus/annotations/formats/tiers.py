"""Praat's TextGrids and ELAN's files, which hold events in named tiers."""

import contextlib
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile, timed

Tiers = dict[str, list[tuple[float, float, str]]]
# The number of tiers, and of each tier's entries in the long and in the short form.
TEXTGRID_COUNTS = re.compile(
    rb"<exists>\s+(?:size ?= ?)?(\d{1,9})|(?:intervals|points): size ?= ?(\d{1,9})"
    rb'|"(?:Interval|Text)Tier"\s+".*"\s+\S+\s+\S+\s+(\d{1,9})'
)


def read_textgrid(file: AnnotationFile) -> list[Annotation]:
    from praatio import textgrid

    path, wanted = file.path, file.tiers
    with _parsing(path, "TextGrid"):
        grid = textgrid.openTextgrid(str(path), True, reportingMode="silence", duplicateNamesMode="rename")
        tiers = {tier.name: [(entry[0], entry[-2], entry[-1]) for entry in tier.entries] for tier in grid.tiers}
    # The library reads a cut file without complaint. Dropping zero bytes leaves UTF-16's counts readable too.
    declared = [int(b"".join(match)) for match in TEXTGRID_COUNTS.findall(path.read_bytes().replace(b"\0", b""))]
    if declared != [len(tiers), *map(len, tiers.values())]:
        raise AclibError(f"{path}: truncated or damaged: it does not hold the tiers and intervals that it announces")
    return _events(path, tiers, wanted)


def read_elan(file: AnnotationFile) -> list[Annotation]:
    from pympi import Eaf

    path, wanted = file.path, file.tiers
    with _parsing(path, "ELAN"):
        document = Eaf(str(path), suppress_version_warning=True)
        origin = next((int(media.get("TIME_ORIGIN") or 0) for media in document.media_descriptors), 0)
        # A tier without times of its own comments on its parent's events, unless the user asks for it.
        timed = [name for name, (_, references, *_) in document.tiers.items() if name in wanted or not references]
        spans = {name: [entry[:3] for entry in document.get_annotation_data_for_tier(name)] for name in timed}
    if not wanted and (others := [name for name in document.tiers if name not in timed]):
        log.info("%s: leaving out tiers that only refer to others: %s; see --tiers", path, name_some(others))
    if unaligned := [name for name in spans if (name in wanted or not wanted) and any(None in s for s in spans[name])]:
        raise AclibError(f"{path}: the tier {unaligned[0]} has annotations without times; choose others with --tiers")
    tiers = {
        name: [((start + origin) / 1000, (end + origin) / 1000, label) for start, end, label in entries]
        for name, entries in spans.items()
        if name in wanted or not wanted
    }
    return _events(path, tiers, wanted)


def _events(path: Path, tiers: Tiers, wanted: Sequence[str]) -> list[Annotation]:
    if wanted and not set(wanted) & set(tiers):
        raise AclibError(f"{path}: it has no tier {' or '.join(wanted)}")
    return [
        timed(f"{path}: tier {name}", None, onset, offset, label)
        for name, entries in tiers.items()
        if name in wanted or not wanted
        for onset, offset, label in entries
        if label.strip()
    ]


@contextlib.contextmanager
def _parsing(path: Path, kind: str) -> Iterator[None]:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # both libraries print their remarks
            yield
    except OSError:
        raise
    except Exception as error:  # neither has one type for a malformed file
        raise AclibError(f"{path}: damaged, or no {kind} file: {' '.join(str(error).split())[:200]}") from None
