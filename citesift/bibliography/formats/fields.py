"""Normalises raw field values to the forms that `Record` specifies."""

import re
from collections.abc import Callable
from unicodedata import normalize

from citesift.bibliography.identifiers import parse_doi, parse_nct_id, parse_pmcid, parse_pmid
from citesift.bibliography.reference_types import parse_reference_type
from citesift.text import (
    parse_integer_digits,
    remove_nul,
    to_single_line,
)

# What R, pandas, Excel, Scopus and Ovid write where there is no value.
_MISSING_VALUES = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "-"} | {
    "[No abstract available]",
    "[No author name available]",
}
_MISSING_YEARS = {"n.d.", "n.d", "nd", "in press", "none", "unknown", "0"}
_YEAR = re.compile(r"(?<!\d)(1[5-9]\d\d|20\d\d)(?:[01]\d[0-3]\d)?(?!\d)", re.ASCII)
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")
_HEADING = re.compile(r"(?<=[.?!)\]]) (?=[A-Z][A-Z,&/() -]{2,50}[A-Z)]: )")


def is_missing(text: str) -> bool:
    text = text.strip()
    return text in _MISSING_VALUES or text.lower() in _MISSING_YEARS


def clean_line(text: str) -> str:
    if "  " in text or not text.isprintable():
        text = to_single_line(text)
    text = normalize("NFC", text.strip())
    return "" if text in _MISSING_VALUES else text


def clean_paragraphs(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = normalize("NFC", remove_nul(text).replace("\xa0", " ").strip())
    return "" if len(text) < 30 and text in _MISSING_VALUES else text


def remove_surrogates(text: str) -> str:
    """Remove lone surrogates, which a JSON escape can produce and no database can store."""
    return text if text.isascii() else _LONE_SURROGATE.sub("", text)


def split_abstract_sections(abstract: str) -> str:
    """Put each "HEADING: text" section on its own line. MEDLINE joins them with spaces."""
    return _HEADING.sub("\n", abstract)


def format_page_range(first_page: str, last_page: str) -> str:
    first_page, last_page = clean_line(first_page), clean_line(last_page)
    return (
        f"{first_page}-{last_page}"
        if first_page and last_page and first_page != last_page
        else first_page or last_page
    )


def parse_year(text: str) -> int | None:
    match = _YEAR.search(text) or _YEAR.fullmatch(parse_integer_digits(text))
    return int(match[1]) if match else None


CLEANERS: dict[str, Callable[[str], str | int | None]] = {
    "id": clean_line,
    "title": clean_line,
    "abstract": clean_paragraphs,
    "authors": clean_line,
    "year": parse_year,
    "journal": clean_line,
    "volume": clean_line,
    "issue": clean_line,
    "pages": clean_line,
    "doi": parse_doi,
    "pmid": parse_pmid,
    "nct_id": parse_nct_id,
    "url": clean_line,
    "keywords": clean_line,
    "publication_types": clean_line,
    "notes": clean_paragraphs,
    "reference_type": parse_reference_type,
    "language": clean_line,
    "issn": clean_line,
    "isbn": clean_line,
    "publisher": clean_line,
    "pmcid": parse_pmcid,
    "accession_number": clean_line,
    "registry_ids": clean_line,
    "extra_fields": clean_paragraphs,
    "reason": clean_line,
    "full_text_label": clean_line,
    "full_text_reason": clean_line,
}
