"""Infers the bibliographic database that an export comes from.

A wrong name would be printed in the PRISMA diagram, so only markers specific to one database count.
A link to PubMed or to a publisher does not, since reference managers add those to any record.
"""

import re
from collections.abc import Collection, Sequence

PUBMED, WEB_OF_SCIENCE, CENTRAL = "PubMed", "Web of Science", "Cochrane CENTRAL"
ICTRP, CLINICAL_TRIALS = "WHO ICTRP", "ClinicalTrials.gov"

_BY_FORMAT = {
    "MEDLINE": PUBMED,
    "PubMed XML": PUBMED,
    "PubMed summary": PUBMED,
    "Web of Science plain text": WEB_OF_SCIENCE,
    "Web of Science tab-delimited": WEB_OF_SCIENCE,
}
# Headers that together occur in one database's tables only.
_BY_HEADERS = {
    ("PMID", "Journal/Book", "NIHMS ID"): PUBMED,
    ("Embase Accession ID",): "Embase",
    ("EID", "Source title"): "Scopus",
    ("UT (Unique WOS ID)",): WEB_OF_SCIENCE,
    ("CENTRAL ID",): CENTRAL,
    ("Lens ID",): "Lens",
    ("Publication ID", "PubYear"): "Dimensions",
    ("Item Title", "Item DOI"): "SpringerLink",
    ("display_name", "publication_year", "is_retracted"): "OpenAlex",
}
# Patterns for a record's links and accession number. They take precedence over _BY_NAME, because
# a record that a search of embase.com returned may name MEDLINE as its database.
_BY_LINK = {
    re.compile(r"\bembase\.com/"): "Embase",
    re.compile(r"\bscopus\.com/"): "Scopus",
    re.compile(r"cochranelibrary\.com/central/"): CENTRAL,
    re.compile(r"\bWOS:\w{15}\b"): WEB_OF_SCIENCE,
    re.compile(r"\bapp\.dimensions\.ai/"): "Dimensions",
    re.compile(r"\blens\.org/"): "Lens",
    re.compile(r"\bopenalex\.org/W"): "OpenAlex",
    re.compile(r"ovid\S{0,200}&D=(?:med|prem|ppez|mes|pmnm)"): "MEDLINE",
    re.compile(r"ovid\S{0,200}&D=(?:emed|emex|emez|emcz|oemez)"): "Embase",
    re.compile(r"ovid\S{0,200}&D=psy[ch]"): "PsycINFO",
}
# Patterns for a record's database field. The short codes are EBSCO's.
_BY_NAME = {
    re.compile(r"ovid medline[^;]*|medline( complete)?|cmedm|mdc|mnh", re.I): "MEDLINE",
    re.compile(r"pubmed", re.I): PUBMED,
    re.compile(r"embase( classic.*)?", re.I): "Embase",
    re.compile(r"scopus", re.I): "Scopus",
    re.compile(r"web of science( core collection)?|wos", re.I): WEB_OF_SCIENCE,
    re.compile(r"cinahl( plus| complete)?( with full text)?|ccm|cin20|c8h|rzh", re.I): "CINAHL",
    re.compile(r"(apa )?psycinfo(®|\(r\))?|psyh", re.I): "PsycINFO",
    re.compile(r"(who )?ictrp", re.I): ICTRP,
    re.compile(r"eric", re.I): "ERIC",
    re.compile(r"academic search premier|aph", re.I): "Academic Search Premier",
    re.compile(r"[^;]*cochrane central register[^;]*", re.I): CENTRAL,
}


def infer_record_database(links: str, database_field: str) -> str:
    """Return the database that one record names, or "" if it names none that is known."""
    for pattern, name in _BY_LINK.items():
        if pattern.search(links):
            return name
    return next(
        (name for pattern, name in _BY_NAME.items() if pattern.fullmatch(database_field)), ""
    )


def infer_file_database(
    formats: Sequence[str], columns: Collection[str], record_databases: Collection[str]
) -> str:
    """Return the one database of a whole file, or "" if it is unknown or there are several."""
    by_format = {_BY_FORMAT.get(name, "") for name in formats}
    if any(by_format):
        return by_format.pop() if len(by_format) == 1 else ""
    by_headers = {name for headers, name in _BY_HEADERS.items() if set(headers) <= set(columns)}
    # `columns` are those of the first table only, so they are ignored for a zip of several files.
    candidates = by_headers if by_headers and len(formats) == 1 else set(record_databases)
    return candidates.pop() if len(candidates) == 1 else ""
