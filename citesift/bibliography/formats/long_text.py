"""Splits text that exceeds an Excel cell onto a continuation sheet, and joins it on reading."""

import re
from collections.abc import Iterable, Sequence

SHEET = "Long text"
HEADER = ("number", "continuation")

# Excel holds 32,767 UTF-16 units in a cell, and a character takes one or two.
_CELL_UNITS = 32_767
_CHUNK_CHARACTERS = 16_000
_CONTINUATION_MARKER = re.compile(rf" \[continued on sheet {SHEET}, number (\d+)\]$")


def is_too_long(text: str) -> bool:
    return len(text) > _CHUNK_CHARACTERS and len(text.encode("utf-16-le", "replace")) > 2 * (
        _CELL_UNITS - 1
    )


def split_text(text: str, continuation_id: int) -> tuple[str, list[str]]:
    """Return the text for the cell and the remaining chunks, each enclosed in ellipses."""
    chunks = [
        f"…{text[offset : offset + _CHUNK_CHARACTERS]}…"
        for offset in range(_CHUNK_CHARACTERS, len(text), _CHUNK_CHARACTERS)
    ]
    return (
        f"{text[:_CHUNK_CHARACTERS]} [continued on sheet {SHEET}, number {continuation_id}]",
        chunks,
    )


def group_continuations(rows: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """Map each continuation id in the sheet's `rows` to its chunks, without the ellipses."""
    chunks: dict[str, list[str]] = {}
    for continuation_id, chunk, *_ in (row for row in rows if len(row) > 1):
        chunks.setdefault(continuation_id, []).append(chunk[1:-1])
    return chunks


def join_text(cell: str, chunks: dict[str, list[str]]) -> str:
    marker = _CONTINUATION_MARKER.search(cell, _CHUNK_CHARACTERS // 2)
    return (
        "".join([cell[: marker.start()], *chunks[marker[1]]])
        if marker and marker[1] in chunks
        else cell
    )
