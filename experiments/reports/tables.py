"""The data that the template experiments/reports/parts/table.html shows."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class TableCell:
    text: str
    is_bold: bool = False
    shade: int | None = None  # background intensity, from 0 to 9


@dataclass(frozen=True)
class TableRow:
    heading: str
    cells: Sequence[TableCell]


@dataclass(frozen=True)
class ReportTable:
    label: str  # the accessible name
    headings: Sequence[str]
    row_groups: Sequence[Sequence[TableRow]]  # a rule separates the groups


def build_row(heading: str, *values: str | TableCell) -> TableRow:
    cells = [TableCell(value) if isinstance(value, str) else value for value in values]
    return TableRow(heading, cells)
