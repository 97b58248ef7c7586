"""Cells that hold several labels, and labels that hold a comma."""

import re
from collections import Counter

from aclib.core.errors import AclibError
from aclib.corpus.sheets.roles import Roles
from aclib.corpus.sheets.sheet import Sheet

PLURAL_HEADING = r".*(labels|tags|classes|categories|events|annotations)"
LIST = re.compile(r"\[(\s*(\"[^\"]*\"|'[^']*')\s*,?)*\s*\]")  # as JSON and Python write one
ANY_SEPARATOR = re.compile(r"\s*[,;|]\s*")
TIGHT_SEPARATOR = re.compile(r"\s*[;|]\s*|,(?=\S)")  # leaves a name such as `Chirp, tweet` whole


def labels_in_cells(sheet: Sheet, roles: Roles) -> dict[str, list[str]]:
    """The labels in each different cell of the label column.

    A comma and a space may be part of one name. They separate labels if the heading is a plural, or if a label that
    they would set off also stands alone in some cell. `--columns label=` and `labels=` settle it.
    """
    if roles.label is None:
        return {}
    cells = set(sheet.values(roles.label))
    lists = {cell: _list_items(cell) for cell in cells if LIST.fullmatch(cell)}
    cells -= set(lists)
    is_plural = "labels" in roles.chosen or re.fullmatch(PLURAL_HEADING, roles.label.heading.name)
    if "label" in roles.chosen and not is_plural:
        return lists | {cell: [cell] for cell in cells}

    pieces = Counter(piece for cell in cells for piece in set(ANY_SEPARATOR.split(cell)))
    shared = sorted(piece for piece, count in pieces.items() if count > 1 and piece)
    if any(map(TIGHT_SEPARATOR.search, cells)):
        separator = TIGHT_SEPARATOR
    elif is_plural or cells.intersection(shared):
        separator = ANY_SEPARATOR
    elif shared:
        example, heading = min(cell for cell in cells if shared[0] in cell), roles.label.heading.text
        raise AclibError(
            f"{sheet.path}: does the cell {example!r} hold several labels, or one? "
            f"Give --columns 'labels={heading}' for several, or --columns 'label={heading}' for one"
        )
    else:
        separator = TIGHT_SEPARATOR
    return lists | {cell: list(dict.fromkeys(filter(None, separator.split(cell)))) for cell in cells}


def _list_items(cell: str) -> list[str]:
    return [item[1:-1] for item in re.findall(r"\"[^\"]*\"|'[^']*'", cell)]
