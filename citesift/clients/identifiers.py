"""Parses a typed or pasted list of PMIDs and DOIs."""

import re
import unicodedata
from dataclasses import dataclass
from urllib.parse import unquote

from citesift.bibliography.identifiers import (
    DOI_IN_TEXT,
    LABELLED_PMID_IN_TEXT,
    find_dois,
    find_labelled_pmids,
)
from citesift.bibliography.readers import MAX_RECORDS
from citesift.clients.errors import InvalidRequestError

MAX_LIST_CHARACTERS = 20_000_000
# Matches a list's item number or a spreadsheet's row number at the start of a line.
NUMBERING = re.compile(
    r"^\s*(?:[(\[]?\d{1,4}[.):\]]\s+(?=\S)|\d{1,4}[.)](?=\d{5,8}\s*$|[a-zA-Z])"
    r"|\d{1,3}[\s,;]+(?=\d{6,8}\s*$))"
)
HEADING = re.compile(r"\s*#\D*|\D*:\s*")
IGNORED_TOKENS = re.compile(
    r"https?://|www\.|(?:dx\.)?doi\.org/|ncbi\.nlm\.nih\.gov/|(?<=\d)\.0+\b"
    r"|\b(?:pmids?|pubmed(?: ?ids?)?|dois?|uid|ids?|or|and)\b",
    re.IGNORECASE,
)
SEPARATORS = re.compile(r"[\s,;:|\"'“”‘’()\[\]<>/•*·]+")
# "12,345,678" is ambiguous: one PMID with thousands separators, or three short PMIDs.
GROUPED_DIGITS = re.compile(r"(?<![\d.])\d{1,2}([,. '])\d{3}\1\d{3}(?!\d)")


@dataclass(frozen=True)
class Identifiers:
    """Unique identifiers, in input order."""

    pmids: list[str]
    dois: list[str]  # in lower case


def parse_identifiers(text: str) -> Identifiers:
    """Parse each line of `text` but headings. Raises InvalidRequestError at an unclear line."""
    if len(text) > MAX_LIST_CHARACTERS:
        raise InvalidRequestError(
            f"The list is over {MAX_LIST_CHARACTERS:,} characters long. Split it."
        )
    pmids, dois = [], []
    text = re.sub("[\ufeff\u200b]", "", unicodedata.normalize("NFKC", text))
    for line_number, line in enumerate(text.splitlines(), 1):
        if HEADING.fullmatch(line):
            continue
        identifiers = _parse_line(NUMBERING.sub("", line))
        if identifiers is None:
            raise InvalidRequestError(
                f'Line {line_number}, "{line.strip()[:60]}", {_describe_invalid_line(line)}'
            )
        pmids += identifiers.pmids
        dois += identifiers.dois
    if not pmids and not dois:
        raise InvalidRequestError("The list holds no PMID or DOI. Give one on each line.")
    if len(pmids) + len(dois) > MAX_RECORDS:
        raise InvalidRequestError(f"The list holds over {MAX_RECORDS:,} identifiers. Split it.")
    return Identifiers(list(dict.fromkeys(pmids)), list(dict.fromkeys(dois)))


def _parse_line(line: str) -> Identifiers | None:
    """Return the identifiers on `line`, or None if it is invalid or ambiguous."""
    line = unquote(line)
    dois = find_dois(line)
    line = DOI_IN_TEXT.sub(" ", line)
    labelled_pmids = find_labelled_pmids(line)
    if GROUPED_DIGITS.search(line):
        return None
    remainder = IGNORED_TOKENS.sub(" ", LABELLED_PMID_IN_TEXT.sub(r" \1 ", line))
    words = [word for token in SEPARATORS.split(remainder) if (word := token.strip(".-–—"))]
    if all(re.fullmatch(r"0*[1-9]\d{0,7}", word) for word in words):
        # Beside other identifiers, a short number is likelier a year or a label than a PMID.
        short_numbers = {word for word in words if len(word) <= 4} - set(labelled_pmids)
        if (
            short_numbers
            and len(words) + len(dois) > 1
            and (dois or len(short_numbers) < len(set(words)))
        ):
            return None
        return Identifiers([str(int(word)) for word in words], dois)
    # In a full reference, unlabelled numbers are years and pages, and the DOI and the PMID
    # identify the same publication.
    unlabelled_numbers = {word for word in words if re.match(r"\d{6}", word)} - set(labelled_pmids)
    if (labelled_pmids or dois) and not (
        unlabelled_numbers and len(unlabelled_numbers) + len(labelled_pmids) + 1 >= len(words)
    ):
        return Identifiers(labelled_pmids, [] if len(labelled_pmids) == len(dois) else dois)
    return None


def _describe_invalid_line(line: str) -> str:
    if re.search(r"PMC\d", line, re.IGNORECASE):
        return "is a PubMed Central number. Give the paper's PMID or DOI."
    if GROUPED_DIGITS.search(line) or re.search(r"\dE\+\d", line, re.IGNORECASE):
        return "looks like a number that a spreadsheet has formatted. Write PMIDs as plain digits."
    return 'is not a PMID or DOI. Remove it, or write "PMID:" before the number.'
