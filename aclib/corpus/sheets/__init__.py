"""Tables with a header, as spreadsheets and programs save them. This is the one reader of such tables."""

from aclib.corpus.sheets.reader import TableReader
from aclib.corpus.sheets.roles import Roles
from aclib.corpus.sheets.sheet import Column, Row, Sheet

__all__ = ["Column", "Roles", "Row", "Sheet", "TableReader"]
