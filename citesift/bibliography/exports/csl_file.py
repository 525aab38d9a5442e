"""Writes CSL-JSON, for Zotero, Pandoc and other citation processors."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from citesift.bibliography.authors import is_group_name, split_authors, split_personal_name
from citesift.bibliography.exports.record_cells import (
    Cells,
    build_screening_result,
    encode_blocks,
    get_line,
    get_reference_type,
    has_markup_like_text,
    iterate_cells,
    list_standalone_names,
    make_unique_id,
)
from citesift.bibliography.extra_fields import CSL_PREFIX, format_extra_fields, parse_extra_fields
from citesift.bibliography.formats.csl_json import format_csl_name, parse_csl_date, parse_csl_type
from citesift.bibliography.formats.exported_details import (
    CSL_DETAIL_KEY,
    VERBATIM,
    format_keyword_list,
)

_VARIABLE_BY_COLUMN = {
    "title": "title",
    "journal": "container-title",
    "volume": "volume",
    "issue": "issue",
    "pages": "page",
    "doi": "DOI",
    "pmid": "PMID",
    "pmcid": "PMCID",
    "issn": "ISSN",
    "isbn": "ISBN",
    "url": "URL",
    "language": "language",
    "publisher": "publisher",
    "abstract": "abstract",
    "notes": "note",
}
# The standard variables that no field takes, which an imported item gets back.
_TEXT_VARIABLES = {
    *("archive", "archive_location", "call-number", "chapter-number", "citation-key"),
    *("collection-number", "collection-title", "edition", "event", "event-place", "event-title"),
    *("medium", "number", "number-of-pages", "original-title", "publisher-place", "section"),
    *("source", "status", "version"),
}
_STRUCTURED_VARIABLES = {
    *("accessed", "event-date", "original-date", "submitted", "issued"),
    *("collection-editor", "container-author", "editor", "translator"),
}


def write_csl_json(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    used_ids: set[str] = set()
    lines = (
        (",\n" if index else "\n") + json.dumps(_build_item(cells, used_ids), ensure_ascii=False)
        for index, cells in enumerate(iterate_cells(columns, rows))
    )
    return encode_blocks(chain(["["], lines, ["\n]\n"]))


def _build_item(cells: Cells, used_ids: set[str]) -> dict[str, Any]:
    screening = build_screening_result(cells)
    year = cells.get("year", "")
    item: dict[str, Any] = {
        "id": make_unique_id(get_line(cells, "id"), used_ids),
        "type": get_reference_type(cells).csl,
        **{variable: cells.get(name) for name, variable in _VARIABLE_BY_COLUMN.items()},
        "author": list(map(_build_name, split_authors(get_line(cells, "authors")))),
        "issued": {"date-parts": [[int(year)]]} if year.isdecimal() else None,
        "keyword": format_keyword_list(screening.keywords),
        "annote": "\n".join(screening.notes),
    }
    other_fields = _add_extra_fields(item, cells)
    # What the reader would make of the standard variables. A detail corrects each difference.
    values_as_read = {
        "id": item["id"],
        "reference_type": parse_csl_type(item["type"]),
        "authors": "; ".join(map(format_csl_name, item["author"])),
        # A citation style would print `genre`, so the publication types are a detail too.
        **dict.fromkeys(("nct_id", "registry_ids", "accession_number", "publication_types"), ""),
    }
    details = {
        name: cells.get(name, "")
        for name, value in values_as_read.items()
        if value != cells.get(name, "")
    }
    if other_fields:
        details["extra_fields"] = other_fields
    if has_markup_like_text(cells):
        details[VERBATIM] = "yes"
    item["custom"] = details and {CSL_DETAIL_KEY: details}
    return {variable: value for variable, value in item.items() if value}


def _build_name(name: str) -> dict[str, str]:
    if is_group_name(name):
        return {"literal": name.rstrip(",")}
    family_name, given_names = split_personal_name(name)
    return {"family": family_name, "given": given_names}


def _add_extra_fields(item: dict[str, Any], cells: Cells) -> str:
    """Add the extra fields that are CSL variables to `item`, and return the text of the rest."""
    entries = parse_extra_fields(cells.get("extra_fields", ""))
    other_entries, standalone_names = [], list_standalone_names(entries)
    for name, text in entries:
        variable = name.removeprefix(CSL_PREFIX) if name.startswith(CSL_PREFIX) else ""
        if name in standalone_names and (value := _parse_variable(variable, text, cells)):
            item[variable] = value
        else:
            other_entries.append((name, text))
    return format_extra_fields(other_entries)


def _parse_variable(variable: str, text: str, cells: Cells) -> Any:
    """Return the JSON value for the imported `variable`, or None if it is not to be written."""
    if variable == "type":
        return text if parse_csl_type(text) == cells.get("reference_type") else None
    if variable not in _STRUCTURED_VARIABLES:
        return text if variable in _TEXT_VARIABLES else None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    is_outdated = variable == "issued" and parse_csl_date(value)[0][:4] != cells.get("year")
    return value if isinstance(value, dict | list) and not is_outdated else None
