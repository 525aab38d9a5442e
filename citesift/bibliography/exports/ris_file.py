"""Writes RIS for EndNote, Zotero and other screening tools."""

import re
from collections.abc import Iterable, Iterator, Sequence

from citesift.bibliography.authors import (
    has_trailing_initials,
    is_group_name,
    normalize_group_markers,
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
    take_extra_value,
)
from citesift.bibliography.extra_fields import (
    RIS_PREFIX,
    format_extra_fields,
    parse_extra_fields,
)
from citesift.bibliography.formats.exported_details import (
    RIS_DETAIL_HEADINGS,
    RIS_EXTRA_FIELDS_HEADING,
    UNKNOWN_TYPE,
    VERBATIM,
)
from citesift.bibliography.formats.fields import parse_year
from citesift.bibliography.formats.markup import has_markup
from citesift.bibliography.formats.tagged import has_wrapped_lines
from citesift.bibliography.reference_types import (
    JOURNAL_ARTICLE,
    REFERENCE_TYPES,
    infer_reference_type,
)

Entry = tuple[str, str]  # (tag, value)

_TAG_BY_COLUMN = {
    "id": "ID",
    "title": "TI",
    "year": "PY",
    "journal": "T2",
    "volume": "VL",
    "issue": "IS",
    "doi": "DO",
    "url": "UR",
    "publication_types": "M3",
    "language": "LA",
    "publisher": "PB",
    "accession_number": "AN",
}
# Zotero files AN under "Loc. in Archive", drops an article's M3 and C2, and shows M2 under Extra.
_M2_COLUMNS = ("pmid", "pmcid", "nct_id", "registry_ids", "publication_types")
# An imported tag is written again under its own name, unless it would replace a field's value.
_RESERVED_TAGS = {
    *_TAG_BY_COLUMN.values(),
    *("TY", "ER", "AU", "A1", "AB", "JF", "SP", "EP", "SN", "BN", "KW", "N1", "RN", "LB", "PM"),
} - {"UR"}
# These are read into the field if it is empty.
_COLUMN_BY_FALLBACK_TAG = {
    **dict.fromkeys(("T1", "CT", "TT", "ST"), "title"),
    **dict.fromkeys(("JO", "JA", "J2", "J1", "BT"), "journal"),
    **dict.fromkeys(("UR", "L2"), "url"),
    **{"N2": "abstract", "DI": "doi", "PU": "publisher"},
}
_DATE_TAGS = ("DA", "Y1", "YR")
_EXTRA_NAME = re.compile(rf"{RIS_PREFIX}([A-Z][A-Z0-9])")
_TAG_PREFIX = re.compile(r"\ufeff*[A-Z][A-Z0-9]\s*[-–—]")


def write_ris(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    # No byte-order mark: some readers skip the first record if it follows one.
    return encode_blocks(map(_format_record, iterate_cells(columns, rows)))


def _format_record(cells: Cells) -> str:
    lines = [f"{tag}  - {value}\r\n" for tag, value in _list_entries(cells) if value]
    return f"{''.join(lines)}ER  - \r\n\r\n"


def _list_entries(cells: Cells) -> list[Entry]:
    type_tag, extra_entries = _list_extra_entries(cells)
    entries = [("TY", type_tag)]
    entries += [(tag, get_line(cells, name)) for name, tag in _TAG_BY_COLUMN.items()]
    authors = get_line(cells, "authors")
    written_names = list(map(_format_author, split_authors(authors)))
    entries += [("AU", name) for name in written_names]
    pages = re.fullmatch(r"(\w+)-(?!\1$)(\w+)", get_line(cells, "pages"))
    entries += zip(
        ("SP", "EP"), pages.groups() if pages else [get_line(cells, "pages")], strict=False
    )
    entries.append(("AB", _escape_tag_lines(cells.get("abstract", ""))))
    entries += [("SN", get_line(cells, name)) for name in ("issn", "isbn")]
    if type_tag == REFERENCE_TYPES[JOURNAL_ARTICLE].ris:
        entries.append(("C2", get_line(cells, "pmcid")))  # EndNote's PMCID, for this type only
    entries += [
        ("M2", f"{RIS_DETAIL_HEADINGS[name]}: {get_line(cells, name)}")
        for name in _M2_COLUMNS
        if name in cells
    ]
    screening = build_screening_result(cells)
    entries += [("KW", keyword) for keyword in screening.keywords]
    entries.append(("LB", screening.label))  # EndNote has a column for it
    entries += [
        ("N1", _escape_tag_lines(note)) for note in (cells.get("notes", ""), *screening.notes)
    ]
    entries += extra_entries

    # Neither Zotero nor EndNote has a field for U5, so only CiteSift reads these.
    details = {}
    if infer_reference_type(type_tag) != cells.get("reference_type"):
        details["reference_type"] = get_line(cells, "reference_type") or UNKNOWN_TYPE
    if normalize_group_markers("; ".join(written_names)) != authors:
        details["authors"] = authors
    if has_markup_like_text(cells) or any(
        has_wrapped_lines(cells[name]) for name in ("abstract", "notes") if name in cells
    ):
        details[VERBATIM] = "yes"
    return entries + [("U5", f"{RIS_DETAIL_HEADINGS[name]}: {details[name]}") for name in details]


def _format_author(name: str) -> str:
    """EndNote keeps a name whole if it ends with a comma, and Zotero if it has no other comma."""
    if is_group_name(name):
        return f"{name.replace(',', '')},"
    # EndNote would take the initials of "Lee AB" for the surname.
    return ", ".join(split_personal_name(name)) if has_trailing_initials(name) else name


def _list_extra_entries(cells: Cells) -> tuple[str, list[Entry]]:
    """Return the record's TY, and the entries for its extra fields."""
    type_tag = get_reference_type(cells).ris
    if "extra_fields" not in cells:
        return type_tag, []
    extra_entries = parse_extra_fields(cells["extra_fields"])
    imported_type = dict(extra_entries).get(f"{RIS_PREFIX}TY", "")
    if imported_type.isalpha() and infer_reference_type(imported_type) == cells.get(
        "reference_type"
    ):
        type_tag = take_extra_value(extra_entries, f"{RIS_PREFIX}TY")
    noted_names = {name for name, value in extra_entries if not _can_write_tag(name, value, cells)}
    entries = [
        (name.removeprefix(RIS_PREFIX), value)
        for name, value in extra_entries
        if name not in noted_names
    ]
    if noted_entries := [entry for entry in extra_entries if entry[0] in noted_names]:
        note = f"{RIS_EXTRA_FIELDS_HEADING}\n{format_extra_fields(noted_entries)}"
        entries.append(("N1", _escape_tag_lines(note)))
    return type_tag, entries


def _can_write_tag(name: str, value: str, cells: Cells) -> bool:
    if not (match := _EXTRA_NAME.fullmatch(name)) or not value.isprintable():
        return False
    tag = match[1]
    if tag in _DATE_TAGS:  # the year may have been corrected since
        return str(parse_year(value) or "") in ("", cells.get("year")) and "year" in cells
    if tag in _COLUMN_BY_FALLBACK_TAG and _COLUMN_BY_FALLBACK_TAG[tag] not in cells:
        return False
    return tag not in _RESERVED_TAGS and not has_markup(value)


def _escape_tag_lines(text: str) -> str:
    """Indent each line that matches a RIS tag, so that `text` cannot end or inject a record."""
    lines = text.strip().splitlines()
    return "\r\n".join([f"   {line}" if _TAG_PREFIX.match(line) else line for line in lines])
