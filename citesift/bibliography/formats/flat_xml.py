"""Parses the XML formats whose elements equal the columns or tags of another format."""

from typing import TextIO

from citesift.bibliography.formats.dialects import REFWORKS
from citesift.bibliography.formats.parse_result import ParseContext
from citesift.bibliography.formats.table import read_named_rows
from citesift.bibliography.formats.tagged import add_tagged_record
from citesift.bibliography.formats.tags import Tags
from citesift.bibliography.formats.xml_records import (
    collect_texts,
    has_own_text,
    iterate_xml_records,
)


def read_ictrp(text: TextIO, root: str, context: ParseContext) -> None:
    """Parse the XML of WHO's International Clinical Trials Registry Platform, like its CSV."""
    context.formats.append("WHO ICTRP XML")
    rows = []
    for line_number, trial in iterate_xml_records(text, root, "Trial", context):
        cells = {"TrialID": "", "Public_title": ""}
        for path, _, value in collect_texts(trial, has_own_text):
            name = path.rpartition("/")[2]
            cells[name] = f"{cells[name]}; {value}" if cells.get(name) else value
        rows.append((line_number, cells))
        context.check_record_limit(len(rows))
    if rows:
        read_named_rows(rows, context)


def read_refworks(text: TextIO, root: str, context: ParseContext) -> None:
    context.formats.append("RefWorks XML")
    for line_number, reference in iterate_xml_records(text, root, "reference", context):
        tags: Tags = {}
        for path, _, value in collect_texts(reference, has_own_text):
            tags.setdefault(path.upper(), []).append(value)
        add_tagged_record(line_number, tags, REFWORKS, context)
