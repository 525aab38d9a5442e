"""Parses DOIs, PMIDs, PMCIDs, ISSNs, ISBNs and the numbers of trial registrations.

A field holds one identifier, so its patterns are permissive. Free text, such as a pasted list of
references, needs strict patterns that tell an identifier from the punctuation around it.
"""

import re
from functools import lru_cache
from urllib.parse import unquote

from citesift.text import parse_integer_digits, remove_nul

_DOI_IN_FIELD = re.compile(r"10\.\d[\d.]{0,20}/\S+")
# A word with a digit after one space, unless it is another identifier, a remark or a link.
_DOI_CONTINUATION = re.compile(
    r" (?!10\.\d+/|[\[(]|https?:|www\.|(?:doi|pmid|pmc|pii)|.*\[pii\])\S*\d", re.I
)
# Only the SICI-based DOIs of the 1990s contain a semicolon, as in "...3.0.CO;2-X".
DOI_IN_TEXT = re.compile(r"(?<![\d.])10\.\d{4,9}/(?:[^\s,;\"“”|]|;(?=2-))+")
_DOI_RESOLVER = re.compile(r"^https?://(dx\.)?doi\.org/")
_LABELLED_PMID_IN_FIELD = re.compile(
    r"(?:pubmed|pmid|medline)[a-z.:/ ]{0,20}(\d{1,9})\b", re.ASCII | re.IGNORECASE
)
LABELLED_PMID_IN_TEXT = re.compile(
    r"(?:\bpmids?|\bpubmed(?: ?id)?|pubmed\.ncbi\.nlm\.nih\.gov/|pubmed\.gov/)[ :#=/-]{0,4}"
    r"(\d{1,8})\b(?:/?\?\S*)?",
    re.IGNORECASE,
)
_MEDLINE_NAME = re.compile(r"pubmed|medline|\b(nlm|cmedm|mdc|mnh)\b", re.I)
_OVID_MEDLINE_LINK = re.compile(r"ovid\S{0,200}&D=(?:med|pre|ppez|mes|pmnm)\w*&\S{0,80}AN=(\d+)")
NCT_ID = re.compile(r"NCT\d{8}", re.ASCII)
_REGISTRY_ID = re.compile(
    r"\b(?:NCT\d{8}|ISRCTN\d{8}|ACTRN\d{14}|DRKS\d{8}|ChiCTR[\w-]*\d{8}|IRCT\d+N\d+|KCT\d{7}|"
    r"CTRI/\d{4}/\d+/\d+|(?:EUCTR|CTIS)?20\d\d-\d{6}-\d\d(?:-\w\w)?|JPRN-[\w-]+|UMIN\d{9}|"
    r"jRCTs?\d{9,10}|NTR\d{1,4}|NL-OMON\d+|NL\d{4}|PACTR\d{15,16}|RBR-\w{6,8}|TCTR\d{11}|"
    r"SLCTR/\d{4}/\d+|RPCEC\d{8}|PER-\d{3}-\d\d|(?:LBCTR|ITMCTR)\d{10}|CRD\d{11})\b",
    re.ASCII,
)
_NOTED_LABEL = re.compile(r":(?<=[Ii]:|[Dd]:)")  # a quick check for "DOI:" or "…ID:"
_NOTED_IDENTIFIER = re.compile(r"^[ \t]*(DOI|PMID|PMCID): ?(\S+)[ \t]*$", re.M | re.I | re.A)
_PMCID = re.compile(r"PMC ?(\d{1,9})\b|^\s*(\d{1,9})\s*$|/pmc/articles/(\d{1,9})", re.I | re.A)
_ISBN = re.compile(r"(?<![\d-])(?:97[89]-?)?(?:\d-?){9}[\dX](?![\d-])", re.I | re.A)
_ISSN = re.compile(r"(?<![\d-])(\d{4})[-‐–]?(\d{3}[\dX])(?![\d-])", re.I | re.A)


def parse_doi(field: str) -> str:
    """Return the DOI in `field` without a prefix or resolver URL, or "" if there is none.

    A DOI that a space interrupts is none, because its first part may be another work's DOI.
    """
    field = remove_nul(field)
    match = _DOI_IN_FIELD.search(remove_nul(unquote(field)) if "doi.org/" in field else field)
    if not match or (
        match[0][-1] not in ",;" and _DOI_CONTINUATION.match(match.string, match.end())
    ):
        return ""
    return match[0].rstrip(".,;")


def find_dois(text: str) -> list[str]:
    """Return the DOIs in free `text`, in lower case."""
    return [_trim_doi(doi) for doi in DOI_IN_TEXT.findall(text)]


def normalize_doi(doi: str) -> str:
    """Return `doi` percent-decoded and in lower case for comparison, or "" if it is no DOI."""
    normalized = unquote(doi[max(0, doi.find("10.")) :]).lower().rstrip(". ")
    return normalized if normalized.startswith("10.") else ""


def strip_doi_resolver(text: str) -> str:
    """Remove a leading "https://doi.org/" or one of its older forms."""
    return _DOI_RESOLVER.sub("", text)


def parse_pmid(field: str) -> str:
    """Return the PMID in `field` without leading zeros, or "" if there is none."""
    number = field.partition("[")[0]  # Ovid follows it with a link in brackets
    digits = parse_integer_digits(number) or parse_labelled_pmid(field)
    return digits.lstrip("0") if len(digits) <= 9 else ""


def parse_labelled_pmid(field: str) -> str:
    """Return the digits of "PMID: 123", "MEDLINE:123" or a PubMed URL in `field`, or ""."""
    match = _LABELLED_PMID_IN_FIELD.search(field)
    return match[1] if match else ""


def parse_accession_pmid(accession: str, database: str, links: str) -> str:
    """Return `accession` if `database` is MEDLINE, or else a PMID in `accession` or `links`.

    Other databases' accession numbers look like PMIDs. Returns "" if there is no PMID.
    """
    if re.fullmatch(r"\d{1,8}", accession.strip()) and _MEDLINE_NAME.search(database):
        return accession
    link_match = _OVID_MEDLINE_LINK.search(links)
    return link_match[1] if link_match else parse_labelled_pmid(f"{accession}, {links}")


def find_linked_doi(links: str) -> str:
    """Return the first of the space-separated `links` that is a DOI or resolves one, or ""."""
    return next(
        (parse_doi(link) for link in links.split() if re.match(r"10\.|\S*doi\.org/", link)), ""
    )


def find_labelled_pmids(text: str) -> list[str]:
    """Return the PMIDs in free `text` that follow a label such as "PMID:" or a PubMed URL."""
    return [str(int(pmid)) for pmid in LABELLED_PMID_IN_TEXT.findall(text) if int(pmid)]


def parse_nct_id(field: str) -> str:
    """Return the first ClinicalTrials.gov number in `field`, in upper case, or ""."""
    match = NCT_ID.search(field.upper())
    return match[0] if match else ""


def find_noted_identifiers(notes: str) -> dict[str, str]:
    """Return the "doi", "pmid" and "pmcid" that fill a line of `notes`, as in Zotero's Extra."""
    if not _NOTED_LABEL.search(notes):
        return {}
    return {label.lower(): value for label, value in reversed(_NOTED_IDENTIFIER.findall(notes))}


def find_registry_ids(text: str) -> list[str]:
    """Return the distinct numbers of WHO's primary registries and of PROSPERO in `text`."""
    return list(dict.fromkeys(_REGISTRY_ID.findall(text)))


def parse_pmcid(field: str) -> str:
    """Return the PMCID in `field`, as in PMC1234567, or "" if there is none."""
    match = _PMCID.search(field)
    digits = "".join(match.groups("")).lstrip("0") if match else ""
    return f"PMC{digits}" if digits else ""


@lru_cache(maxsize=4096)  # a file repeats its journals' numbers
def parse_standard_numbers(field: str) -> tuple[str, str]:
    """Return the ISSNs and the ISBNs in `field`, each joined with "; "."""
    issns = (f"{first}-{second.upper()}" for first, second in _ISSN.findall(field))
    return "; ".join(dict.fromkeys(issns)), "; ".join(dict.fromkeys(_ISBN.findall(field)))


def _trim_doi(doi: str) -> str:
    """Remove a query string, sentence punctuation, unbalanced brackets and MEDLINE's "[doi]"."""
    doi = doi.partition("?")[0].rstrip(".:'’")
    for opening, closing in ("[]", "()", "<>"):
        if doi.endswith(closing) and doi.count(closing) > doi.count(opening):
            doi = doi[:-1].rstrip(".")
    return re.sub(r"\[(?:doi|aid|lid)\]$", "", doi.lower())
