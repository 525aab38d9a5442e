"""Parses CSL-JSON, which Zotero, Mendeley and Crossref write."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from citesift.bibliography.authors import mark_group_name
from citesift.bibliography.extra_fields import CSL_PREFIX
from citesift.bibliography.formats.exported_details import (
    CSL_DETAIL_KEY,
    add_exported_record,
    split_keyword_list,
)
from citesift.bibliography.formats.fields import remove_surrogates
from citesift.bibliography.formats.parse_result import ParseContext, ParseError
from citesift.bibliography.formats.tags import (
    FieldMap,
    Tags,
    get_first_value,
    list_remaining_entries,
    take_first_value,
)
from citesift.bibliography.identifiers import find_linked_doi, find_noted_identifiers
from citesift.bibliography.reference_types import REFERENCE_TYPES, infer_reference_type

_FIELDS = FieldMap(
    {
        "id": "id",
        "title": "title title-short",
        "abstract": "abstract",
        "authors": "author",
        "journal": "container-title container-title-short journalAbbreviation",
        "volume": "volume",
        "issue": "issue",
        "pages": "page page-first",
        "doi": "DOI doi",
        "pmid": "PMID",
        "url": "URL",
        "keywords": "keyword+categories",
        "publication_types": "genre",
        "notes": "note+annote",
        "language": "language",
        "issn": "ISSN",
        "isbn": "ISBN",
        "publisher": "publisher",
        "pmcid": "PMCID",
    }
)
# Other JSON has a title and an id too. An item must have one of these, or only basic variables.
_DISTINCTIVE_VARIABLES = {"issued", "container-title", "DOI", "URL", "ISSN", "ISBN", "PMID"}
_BASIC_VARIABLES = {
    *_FIELDS.field_by_tag,
    *("type", "custom", "accessed", "editor", "source", "citation-key", "publisher-place"),
}
_LIST_START = re.compile(r'[\s\ufeff]*(?:\{\s*"(?:items|references)"\s*:\s*)?\[')
_ITEM_SEPARATOR = re.compile(r"[\s,\ufeff]*(?:\]\s*\ufeff?\[[\s,]*)*")  # also between two lists


def read_csl_json(text: TextIO, context: ParseContext) -> None:
    context.formats.append("CSL-JSON")
    has_items = False
    for line_number, item in _iterate_items(text.read(), context):
        if _is_csl_item(item) or (has_items and isinstance(item, dict) and "title" in item):
            has_items = True
            _add_item(line_number, item, context)
        else:
            context.reject_record(
                line_number,
                "This JSON is neither a CSL-JSON item nor a ClinicalTrials.gov study. Export the "
                "search as RIS or CSV.",
            )


def _iterate_items(document: str, context: ParseContext) -> Iterator[tuple[int, Any]]:
    """Yield (line number, value) for each item, so that those before a syntax error are read."""
    decoder = json.JSONDecoder(strict=False)
    list_start = _LIST_START.match(document)
    offset, counted_offset, line_number = list_start.end() if list_start else 0, 0, 1
    while separator := _ITEM_SEPARATOR.match(document, offset):
        offset = separator.end()
        if document[offset : offset + 1] == ("]" if list_start else ""):
            return
        line_number += document.count("\n", counted_offset, offset)
        counted_offset = offset
        try:
            item, offset = decoder.raw_decode(document, offset)
        except RecursionError:
            raise ParseError(f"The JSON on line {line_number} is nested too deeply.") from None
        except ValueError:
            context.is_truncated = True
            context.reject_record(
                line_number,
                "The JSON is damaged or cut short here, and any later records are missing. "
                "Export it again.",
            )
            return
        yield line_number, item


def _is_csl_item(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    authors = item.get("author")
    return (
        not _DISTINCTIVE_VARIABLES.isdisjoint(item)
        or (isinstance(authors, list) and any(isinstance(name, dict) for name in authors))
        or ("type" in item and item.keys() <= _BASIC_VARIABLES)
    )


def _add_item(line_number: int, item: dict[str, Any], context: ParseContext) -> None:
    custom = item.get("custom")
    details = custom.pop(CSL_DETAIL_KEY, None) if isinstance(custom, dict) else None
    year, is_year_only = parse_csl_date(item.get("issued"))
    if is_year_only:
        del item["issued"]
    tags: Tags = {
        remove_surrogates(" ".join(name.split())): _format_values(name, value)
        for name, value in item.items()
    }
    type_name = take_first_value(tags, "type")
    database_field = get_first_value(tags, "source")
    fields = _FIELDS.take_fields(tags)
    fields["year"] = year
    fields["doi"] = fields["doi"] or find_linked_doi(fields["url"])
    for name, identifier in find_noted_identifiers(fields["notes"]).items():
        fields[name] = fields[name] or identifier
    fields["reference_type"] = reference_type = parse_csl_type(type_name)
    if type_name and type_name != REFERENCE_TYPES[reference_type].csl:
        tags["type"].append(type_name)
    add_exported_record(
        line_number,
        fields,
        details if isinstance(details, dict) else {},
        list_remaining_entries(tags, CSL_PREFIX),
        context,
        database_field=database_field,
    )


def parse_csl_type(type_name: str) -> str:
    # CSL's "article" is a preprint, and BibTeX's is in a journal.
    return "preprint" if type_name == "article" else infer_reference_type(type_name)


def _format_values(variable: str, value: Any) -> list[str]:
    """Return the text of each value of `variable`. A structure that no field takes stays JSON."""
    items = value if isinstance(value, list) else [value]
    if variable == "author":
        texts = [format_csl_name(name) for name in items]
    elif variable in _BASIC_VARIABLES and not any(isinstance(item, dict | list) for item in items):
        texts = [str(item) for item in items if item is not None]
    elif isinstance(value, str):
        texts = [value]
    else:
        texts = [] if value in (None, [], {}) else [json.dumps(value, ensure_ascii=False)]
    if variable == "keyword":
        texts = [split_keyword_list(text) for text in texts]
    return [stripped for text in texts if (stripped := remove_surrogates(text).strip())]


def format_csl_name(name: Any) -> str:
    if not isinstance(name, dict):
        return name if isinstance(name, str) else ""

    def join_parts(*keys: str) -> str:
        return " ".join(str(name[key]) for key in keys if name.get(key))

    family_name = join_parts("non-dropping-particle", "family")
    given_names = join_parts("given", "dropping-particle")
    if family_name and given_names:
        return ", ".join(filter(None, (family_name, given_names, join_parts("suffix"))))
    return mark_group_name(join_parts("literal", "name") or family_name or given_names)


def parse_csl_date(date: Any) -> tuple[str, bool]:
    """Return text that starts with the year of a CSL `date`, and whether that is all of it."""
    if isinstance(date, dict):
        match date.get("date-parts"):
            case [[int() | float() | str() as year, *other_parts], *other_dates]:
                return remove_surrogates(str(year)), not other_parts and not other_dates
        date = date.get("raw") or date.get("literal")
    return remove_surrogates(str(date)) if isinstance(date, int | str) else "", False
