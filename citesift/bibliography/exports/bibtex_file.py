"""Writes BibTeX in UTF-8, for LaTeX, Zotero and JabRef."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from citesift.bibliography.authors import (
    is_group_name,
    mark_group_name,
    split_authors,
    split_personal_name,
)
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
    take_extra_value,
)
from citesift.bibliography.extra_fields import (
    BIBTEX_PREFIX,
    format_extra_fields,
    parse_extra_fields,
)
from citesift.bibliography.formats.bibtex import (
    BIBTEX_FIELDS,
    ENTRY_TYPE_NAME,
    normalize_page_dashes,
)
from citesift.bibliography.formats.exported_details import (
    BIBTEX_DETAIL_PREFIX,
    VERBATIM,
    format_keyword_list,
)
from citesift.bibliography.reference_types import infer_reference_type

_NAME_BY_COLUMN = {
    "year": "year",
    "volume": "volume",
    "issue": "number",
    "pmid": "pmid",
    "pmcid": "pmcid",
    "issn": "issn",
    "isbn": "isbn",
    "language": "language",
    "accession_number": "accession_number",
    "publication_types": "document_type",  # `type` would be printed in place of "PhD thesis"
}
_CONTAINER_NAMES = dict.fromkeys(("incollection", "inproceedings", "inbook"), "booktitle")
_PUBLISHER_NAMES = {"phdthesis": "school", "mastersthesis": "school", "techreport": "institution"}
_EXTRA_NAME = re.compile(rf"{BIBTEX_PREFIX}(?!{BIBTEX_DETAIL_PREFIX})([a-z][a-z0-9_-]*)")
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_"},
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "-": "-{}",  # two hyphens would become a dash
    "@": "{@}",  # it would start an entry
}
_SPECIAL_CHARACTER = re.compile(r"[&%$#_\\{}~^]|-(?=-)|(?:(?<=\s)|^)@")
_ACRONYM = re.compile(r"(?<![\w\\])[^\W_]+?[A-Z][^\W_]*+")


def write_bibtex(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    used_keys: set[str] = set()
    return encode_blocks(_format_entry(cells, used_keys) for cells in iterate_cells(columns, rows))


def _format_entry(cells: Cells, used_keys: set[str]) -> str:
    key = make_unique_id(re.sub(r"[^A-Za-z0-9_:./-]", "_", cells.get("id", "")), used_keys)
    entry_type, extra_values, other_fields = _split_extra_fields(cells)
    screening = build_screening_result(cells)
    pages = get_line(cells, "pages")
    author_list, authors_as_read = _format_authors(get_line(cells, "authors"))
    links = {name: _escape_link(get_line(cells, name)) for name in ("doi", "url")}
    values = {
        # Braces keep a bibliography style from writing an acronym in lower case.
        "title": _ACRONYM.sub(r"{\g<0>}", _escape_text(get_line(cells, "title"))),
        "author": author_list,
        _CONTAINER_NAMES.get(entry_type, "journal"): _escape_text(get_line(cells, "journal")),
        _PUBLISHER_NAMES.get(entry_type, "publisher"): _escape_text(get_line(cells, "publisher")),
        **{name: _escape_text(get_line(cells, column)) for column, name in _NAME_BY_COLUMN.items()},
        "pages": _escape_text(normalize_page_dashes(pages)).replace("-", "--"),
        **links,
        "abstract": _escape_text(cells.get("abstract", "")),
        "keywords": _escape_text(format_keyword_list(screening.keywords)),
        "annote": _escape_text(cells.get("notes", "")),
        "comment": _escape_text("\n".join(screening.notes)),
        **extra_values,
    }
    # What the reader would make of the standard fields. A detail corrects each difference.
    values_as_read = {
        "id": key,
        "reference_type": infer_reference_type(entry_type),
        "authors": authors_as_read,
        "pages": "" if "--" in pages else normalize_page_dashes(pages),
        **links,
        **dict.fromkeys(("nct_id", "registry_ids"), ""),
    }
    if "booktitle" in values and "title" not in cells:
        values_as_read["title"] = get_line(cells, "journal")
    details = {
        name: cells.get(name, "")
        for name, value in values_as_read.items()
        if value != cells.get(name, "")
    }
    if other_fields:
        details["extra_fields"] = other_fields
    if "\n" in cells.get("abstract", "") or has_markup_like_text(cells):
        details[VERBATIM] = "yes"
    lines = [f"  {name} = {{{value}}},\n" for name, value in values.items() if value]
    lines += (
        f"  {BIBTEX_DETAIL_PREFIX}{name} = {{{_escape_text(value)}}},\n"
        for name, value in details.items()
    )
    return f"@{entry_type}{{{key},\n{''.join(lines)}}}\n\n"


def _split_extra_fields(cells: Cells) -> tuple[str, dict[str, str], str]:
    """Return the entry type, the extra fields that are BibTeX fields, and the text of the rest."""
    entry_type = get_reference_type(cells).bibtex
    entries = parse_extra_fields(cells.get("extra_fields", ""))
    imported_type = dict(entries).get(BIBTEX_PREFIX + ENTRY_TYPE_NAME, "")
    is_current = infer_reference_type(imported_type) == cells.get("reference_type")
    if is_current and re.fullmatch(r"(?!comment|preamble|string)[a-z]+", imported_type):
        entry_type = take_extra_value(entries, BIBTEX_PREFIX + ENTRY_TYPE_NAME)
    values: dict[str, str] = {}
    other_entries, standalone_names = [], list_standalone_names(entries)
    for name, value in entries:
        match = _EXTRA_NAME.fullmatch(name)
        if match and name in standalone_names and match[1] not in BIBTEX_FIELDS.field_by_tag:
            values[match[1]] = _escape_text(value)
        else:
            other_entries.append((name, value))
    return entry_type, values, format_extra_fields(other_entries)


def _format_authors(authors: str) -> tuple[str, str]:
    """Return the value of `author`, and the `Record.authors` that it is read as."""
    written_names, names_as_read = [], []
    for name in split_authors(authors):
        # BibTeX fails on a name with three commas, and splits one at "and".
        if is_group_name(name) or name.count(",") > 2 or " and " in f" {name.lower()} ":
            written_names.append(f"{{{_escape_text(name.rstrip(','))}}}")
            names_as_read.append(mark_group_name(name))
        else:
            names_as_read.append(", ".join(filter(None, split_personal_name(name))))
            written_names.append(_escape_text(names_as_read[-1]))
    return " and ".join(written_names), "; ".join(names_as_read)


def _escape_text(text: str) -> str:
    return _SPECIAL_CHARACTER.sub(lambda match: _ESCAPES[match[0]], text) if text else ""


def _escape_link(link: str) -> str:
    """LaTeX reads `doi` and `url` verbatim, so only the characters that end a value change."""
    return re.sub(r"[\\{}]", lambda match: quote(match[0]), link)
