"""When a recording began, as its recorder wrote into the file or its name."""

import re
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from aclib.io.audio import audiomoth, wav
from aclib.io.audio.window import Window

MOST_CHUNK_BYTES = 1 << 20
WAMD_FIELD = struct.Struct("<HI")  # in Wildlife Acoustics' chunk: a field's number and size
WAMD_TIMESTAMP = 5
BEXT_DATE_AND_TIME = slice(320, 338)  # in Broadcast WAV's chunk (EBU Tech 3285)

ZONE = r"(?P<sign>[+-])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?"
# ISO 8601 as recorders write it: with any separators, and with or without a fraction and a zone.
TIMESTAMP = re.compile(
    r"(?P<year>\d{4})\D(?P<month>\d\d)\D(?P<day>\d\d)\D?(?P<hour>\d\d)\D(?P<minute>\d\d)\D(?P<second>\d\d)"
    rf"(?:\.(?P<fraction>\d+))?(?:(?P<utc>Z)|{ZONE})?"
)
# The first firmware named no zone, and kept UTC.
AUDIOMOTH_COMMENT = re.compile(
    r"Recorded at (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:\.(?P<fraction>\d+))? "
    rf"(?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{{4}})(?P<utc> )(?:\(UTC{ZONE}\))?"
)
# 20240501_210000T (AudioMoth), SITE_0+1_20240501$210000 (Song Meter) or 20240501T210000+1000. A zone counts only in
# the last form, since elsewhere -0001 may number a copy. AudioMoth's tools give milliseconds as _250.
FILE_NAME = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:[_$-]|(?P<iso>T))"
    r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:_(?P<fraction>\d{3})$)?(?!\d)"
    r"(?:(?P<utc>Z)|(?(iso)(?P<sign>[+-])(?P<zone_hours>\d\d)(?P<zone_minutes>\d\d)(?!\d)))?"
)


def start_time_of(path: str | Path) -> datetime | None:
    """Return the time of the first sample, or None if neither the file nor its name gives one.

    The result has a zone if the recorder stated one, and is otherwise the recorder's clock time. The sources, in the
    order in which they are believed: GUANO, Song Meter's own metadata, AudioMoth's comment, Broadcast WAV, the name.
    """
    path = Path(path)
    matches = list(_times_in_metadata(path)) if path.is_file() else []  # a pipe cannot be read twice
    matches.append(FILE_NAME.search(path.stem))
    times = [time for match in matches if match and (time := _as_time(match))]
    if not times:
        return None
    best = times[0]
    if best.tzinfo is None:
        # A later source may know the zone of the same clock time.
        zones = (time.tzinfo for time in times if abs(time.replace(tzinfo=None) - best) < timedelta(seconds=1))
        return best.replace(tzinfo=next(filter(None, zones), None))
    return best


def _times_in_metadata(path: Path) -> Iterator[re.Match[str] | None]:
    with path.open("rb") as opened:
        file = Window(opened)
        file_start = file.read_at(0, audiomoth.TAG_BYTES)
        contents = {
            chunk.name: file.read_at(chunk.start, min(chunk.size, MOST_CHUNK_BYTES))
            for chunk in (wav.chunks(file) if wav.is_wav(file_start) else ())
            if chunk.name in (b"guan", b"wamd", b"bext")
        }
    for timestamp in (_guano_timestamp(contents.get(b"guan", b"")), _wamd_timestamp(contents.get(b"wamd", b""))):
        yield TIMESTAMP.match(timestamp.decode("latin-1"))
    if audiomoth.is_named_in(file_start):  # also in a FLAC copy that kept the tags
        yield AUDIOMOTH_COMMENT.search(file_start.decode("latin-1"))
    yield TIMESTAMP.match(contents.get(b"bext", b"")[BEXT_DATE_AND_TIME].decode("latin-1"))


def _guano_timestamp(chunk: bytes) -> bytes:
    """GUANO is lines of `Name: value`."""
    for line in chunk.splitlines():
        name, _, value = line.partition(b":")
        if name.strip() == b"Timestamp":
            return value.strip()
    return b""


def _wamd_timestamp(chunk: bytes) -> bytes:
    position = 0
    while position + WAMD_FIELD.size <= len(chunk):
        number, size = WAMD_FIELD.unpack_from(chunk, position)
        position += WAMD_FIELD.size
        if number == WAMD_TIMESTAMP:
            return chunk[position : position + size]
        position += size
    return b""


def _as_time(match: re.Match[str]) -> datetime | None:
    """Return None for digits that are no date, such as the zeros of a field that was never filled in."""
    fields = match.groupdict()
    year, month, day = int(fields["year"]), int(fields["month"]), int(fields["day"])
    hour, minute, second = int(fields["hour"]), int(fields["minute"]), int(fields["second"])
    microsecond = int((fields["fraction"] or "").ljust(6, "0")[:6])
    try:
        zone = UTC if fields["utc"] else None
        if fields["sign"]:
            offset = timedelta(hours=int(fields["zone_hours"]), minutes=int(fields["zone_minutes"] or 0))
            zone = timezone(-offset if fields["sign"] == "-" else offset)
        return datetime(year, month, day, hour, minute, second, microsecond, zone)
    except ValueError:
        return None
