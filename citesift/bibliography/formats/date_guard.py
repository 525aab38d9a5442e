"""Keeps a spreadsheet that opens a CSV from converting page ranges such as 12-15 into dates."""

import re
from collections.abc import Iterable, Iterator, Sequence

DATE_LIKE_COLUMNS = ("volume", "issue", "pages")
# The en dash and the division slash look like "-" and "/", and are no date separators.
_ESCAPE_TABLE = str.maketrans("-/", "–∕")
_UNESCAPE_TABLE = str.maketrans("–∕", "-/")
# Two or three numbers, of which the first or the second can be a month.
_DATE_LIKE = re.compile(
    r"(?:(?:0?[1-9]|1[0-2]) ?[-/] ?\d{1,4}|\d{1,4} ?[-/] ?(?:0?[1-9]|1[0-2]))(?: ?[-/] ?\d{1,4})?"
)


def escape_date_like_cells(
    columns: Sequence[str], rows: Iterable[tuple[object, ...]]
) -> Iterator[tuple[object, ...]]:
    """Yield `rows` with other separators in the date-like values of GUARDED_COLUMNS."""
    indices = [index for index, name in enumerate(columns) if name in DATE_LIKE_COLUMNS]
    for row in rows:
        for index in indices:
            if (cell := row[index]) and isinstance(cell, str) and _DATE_LIKE.fullmatch(cell):
                row = (*row[:index], cell.translate(_ESCAPE_TABLE), *row[index + 1 :])
        yield row


def unescape_date_like_cell(cell: str) -> str:
    """Reverse `escape_date_like_cells` for one cell."""
    original = cell.translate(_UNESCAPE_TABLE)
    return original if _DATE_LIKE.fullmatch(original) else cell
