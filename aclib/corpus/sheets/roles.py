"""Which column of a table holds what."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache

from aclib.core.errors import AclibError
from aclib.corpus.parts import parts_named
from aclib.corpus.sheets.sheet import Column, Heading, Sheet
from aclib.io.media import is_media_name
from aclib.io.text import is_seconds, parse_seconds

_MEDIUM = "(audio|sound|wav|wave|media|recording|rec|video|clip|slice|in|input|relative|full|notated)"
_OWNER = "(event|call|segment|seg|selection|clip|sound|t|time)?"
# For each role, patterns for the name of a heading, best first.
HEADINGS = {
    "file": (
        *("file", "filename", "path", "filepath", "audio", "recording", "video", "beginpath", "beginfile"),
        rf"{_MEDIUM}?(files?|file(name|path)s?|fname|fileid|path)",
        r"(audio|wav|recording|rec|video|clip|segment|item|yt)(name|id)|wav|clip",
    ),
    "label": (
        *("label", "eventlabel", "class", "category", "classname", "event", "concept", "annotation"),
        r"(event|positive)?labels|tags?|classes|categories|events|annotations",
        *("species", "commonname", "speciesname", "scientificname", "speciescode"),
        r"(scene|class|sound|primary|audio)label|(sound|event|call)(type|class|name)|soundevent|labelname",
    ),
    "onset": (
        *("onset", "start", "starttime", "begin", "begintime"),
        rf"{_OWNER}(onset|start|begin|beginning)(time)?|from|t0|tmin|xmin",
    ),
    "offset": (
        *("offset", "end", "endtime", "stop"),
        rf"{_OWNER}(offset|end|stop|finish)(time)?|to|until|tmax|xmax",
    ),
    "duration": (rf"{_OWNER}(duration|dur|length)|deltatime",),
    "fold": ("fold", r"(k|cv|test)fold|fold(id|no|number|index)"),
    "split": ("split", r"(data|dataset|traintest)split|partition|traintest"),
    "source": ("source", "srcfile", "fsid", "group"),
}
KEY_HEADINGS = ("key", "utt", "uttid", "utterance", "id", "clip", "file", "filename")
TIME_ROLES = ("onset", "offset", "duration")
POINT_IN_TIME = r"time|t|timestamp|position|seconds?|secs?"  # an onset, where no other column is one

TIME_WORDS = {"onset", "offset", "start", "begin", "end", "stop", "from", "until", "t1", "t2"}
FILE_WORDS = {"file", "files", "filename", "path", "recording", "recordings"}
SPLIT_WORDS = {"split", "fold", "partition", "subset", "train", "training", "test", "valid", "validation"}
# Columns of numbers that are neither times nor labels.
MEASUREMENTS = (
    r".*(freq|hz|conf|score|prob|duration|length|delta).*"
    r"|id|index|channel|lat(itude)?|lon(g|gitude)?|low|high|fmin|fmax"
)


@dataclass(frozen=True)
class Roles:
    file: Column | None = None
    label: Column | None = None
    onset: Column | None = None
    offset: Column | None = None
    duration: Column | None = None
    fold: Column | None = None
    split: Column | None = None
    source: Column | None = None
    chosen: frozenset[str] = field(default_factory=frozenset)  # the roles that the user gave a column, or none

    @property
    def columns(self) -> dict[str, Column]:
        """The roles that have a column."""
        return {role.name: value for role in fields(self) if isinstance(value := getattr(self, role.name), Column)}

    def others(self, sheet: Sheet) -> list[Column]:
        """The columns that have a heading and no role."""
        taken = set(self.columns.values())
        return [column for column in sheet.columns if column not in taken and column.heading.name]


@lru_cache(maxsize=4096)
def rank(heading: Heading, role: str) -> int | None:
    """How well the heading fits the role, 0 being best; None if it does not."""
    if heading.unit and role not in TIME_ROLES:
        return None
    return next((number for number, name in enumerate(HEADINGS[role]) if re.fullmatch(name, heading.name)), None)


def assign_roles(sheet: Sheet, chosen: Mapping[str, Column | None]) -> Roles:
    """The user's choices, then the roles that headings name, then those that the cells reveal."""
    columns = {"label" if role == "labels" else role: column for role, column in chosen.items()}
    settled = {*chosen, *columns}
    if columns.get("duration"):
        settled.add("offset")
    for role in HEADINGS:
        if role not in settled:
            columns[role] = best_column(sheet, role, [c for c in sheet.columns if c not in columns.values()])
    roles = Roles(**columns, chosen=frozenset(settled))

    if not roles.onset and "onset" not in settled:
        if roles.offset and roles.duration and roles.offset.heading.name == "offset":
            roles = replace(roles, onset=roles.offset, offset=None)  # an offset into the file
        elif (time := sheet.column(POINT_IN_TIME)) and _holds_plain_numbers(sheet, time):  # not the time of day
            roles = replace(roles, onset=time)
    if roles.offset or not roles.onset:
        roles = replace(roles, duration=None)  # it adds nothing to an end, and without a start it is the file's own
    if not roles.onset and "onset" in settled:
        roles = replace(roles, offset=None)

    if not roles.file and "file" not in settled:
        roles = replace(roles, file=_only([c for c in roles.others(sheet) if _holds_file_names(sheet, c)]))
    if not roles.label and "label" not in settled and roles.onset:
        roles = replace(roles, label=_only([c for c in roles.others(sheet) if c.heading.name == "name"]))
    if not roles.split and "split" not in settled:
        roles = replace(roles, split=_only([c for c in roles.others(sheet) if _holds_parts(sheet, c)]))
    return roles


def check_nothing_is_ignored(sheet: Sheet, roles: Roles) -> None:
    """Refuse a column that looks like a time, a file or a split, while no column has that role."""
    others = [column for column in roles.others(sheet) if sheet.values(column)]

    def refuse(column: Column, likeness: str, role: str) -> None:
        raise AclibError(
            f"{sheet.place}: the column {column} looks like {likeness}, but its meaning is not clear; "
            f"give --columns '{role}={column.heading.text}' to use it as that, or --columns {role}= to do without"
        )

    if not roles.onset and "onset" not in roles.chosen:
        starts = [left for left, right in itertools.pairwise(others) if _could_be_times(sheet, left, right)]
        for column in [*filter(None, [roles.offset]), *filter(_is_headed_as_time, others), *starts]:
            refuse(column, "a time", "onset")
    if roles.onset and not (roles.offset or roles.duration or roles.chosen & {"offset", "duration"}):
        ends = [column for column in others if _could_be_times(sheet, roles.onset, column)]
        for column in [*filter(_is_headed_as_time, others), *ends]:
            refuse(column, "a time", "offset")
    if not roles.file and "file" not in roles.chosen:
        for column in others:
            if FILE_WORDS.intersection(column.heading.words) or _holds_file_names(sheet, column):
                refuse(column, "file names", "file")
    if not (roles.split or roles.fold or roles.chosen & {"split", "fold"}):
        for column in others:
            if SPLIT_WORDS.intersection(column.heading.words) or _holds_parts(sheet, column):
                refuse(column, "a split", "split")


def best_column(sheet: Sheet, role: str, free: Iterable[Column]) -> Column | None:
    """Of the columns that fit, one with content goes before an empty one, and a known unit before samples."""
    order = {
        column: (not sheet.values(column), column.heading.units_per_second is None, fit)
        for column in free
        if (fit := rank(column.heading, role)) is not None
    }
    best = [column for column in order if order[column] == min(order.values())]
    if len({column.heading.unit for column in best}) < len(best):
        raise AclibError(f"{sheet.place}: both {best[0]} and {best[1]} could be the {role}; choose with --columns")
    return best[0] if best else None


def _only(columns: list[Column]) -> Column | None:
    return columns[0] if len(columns) == 1 else None


def _holds_file_names(sheet: Sheet, column: Column) -> bool:
    return any(map(is_media_name, sheet.values(column)[:10]))


def _holds_plain_numbers(sheet: Sheet, column: Column) -> bool:
    return all(is_seconds(value) and ":" not in value for value in sheet.values(column))


def _holds_parts(sheet: Sheet, column: Column) -> bool:
    return len(set(parts_named(sheet.values(column)).values())) > 1


def _is_headed_as_time(column: Column) -> bool:
    heading = column.heading
    is_like_time = heading.unit or TIME_WORDS.intersection(heading.words) or re.fullmatch(POINT_IN_TIME, heading.name)
    return bool(is_like_time) and not re.fullmatch(MEASUREMENTS, heading.name)


def _could_be_times(sheet: Sheet, starts: Column, ends: Column) -> bool:
    """Whether two neighbours hold numbers like starts and ends, whatever their headings. Whole numbers rarely are."""
    if ends.index != starts.index + 1 or any(re.fullmatch(MEASUREMENTS, c.heading.name) for c in (starts, ends)):
        return False
    pairs = [(row.text(starts), row.text(ends)) for row in sheet.rows if row.text(starts) or row.text(ends)]
    if not all(is_seconds(start) and is_seconds(end) for start, end in pairs):
        return False
    in_order = all(0 <= parse_seconds(start) < parse_seconds(end) for start, end in pairs)
    return in_order and not all(start.isdecimal() and end.isdecimal() for start, end in pairs)
