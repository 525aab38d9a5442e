"""Writes CSV that Excel opens as UTF-8, with formula-like text escaped."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from citesift.bibliography.formats.formulas import FORMULA_FIRST_CHARACTERS, escape_formula

_ROWS_PER_BLOCK = 200


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    header = [name if name.isidentifier() else _format_cell(name) for name in columns]
    yield BOM_UTF8 + ",".join(header).encode() + b"\r\n"
    rows = iter(rows)
    while block := [_encode_row(row) for row in islice(rows, _ROWS_PER_BLOCK)]:
        yield b"\r\n".join([*block, b""])


def _encode_row(row: Sequence[object]) -> bytes:
    # csv.writer scans every character twice, which is several times slower.
    cells = [_format_cell(cell) if cell or cell == 0 else "" for cell in row]
    return ",".join(cells).encode(errors="replace") or b'""'


def _format_cell(cell: object) -> str:
    if not isinstance(cell, str):
        return str(cell) if cell == cell else ""  # NaN is a missing number
    if cell[:1] in FORMULA_FIRST_CHARACTERS:
        cell = escape_formula(cell)
    if '"' in cell:
        cell = cell.replace('"', '""')
    return f'"{cell}"'
