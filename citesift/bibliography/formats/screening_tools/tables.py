"""Adapts the tables of screening tools to the common table reader."""

from collections.abc import Iterable

from citesift.bibliography.formats.screening_tools import abstrackr, covidence
from citesift.bibliography.formats.screening_tools.abstrackr import Row


def adapt_tool_table(header: list[str], rows: Iterable[Row]) -> tuple[list[str], Iterable[Row]]:
    """Return `header` and `rows`, with the names by which the tool's module finds its columns."""
    if abstrackr.is_export_header(header):
        return abstrackr.adapt_table(header, rows)
    if covidence.is_export_header(header):
        return covidence.rename_columns(header), rows
    return header, rows
