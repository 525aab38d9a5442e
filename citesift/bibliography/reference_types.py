"""The reference types, with their names in each file format."""

import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class ReferenceType:
    label: str
    ris: str
    bibtex: str
    csl: str
    aliases: str = ""  # other formats' names, as `_normalize_name` returns them


JOURNAL_ARTICLE, REGISTRATION, GENERIC = "journal-article", "registration", "other"

# `Citation.reference_type` stores the keys, so renaming one needs a data migration.
REFERENCE_TYPES = {
    JOURNAL_ARTICLE: ReferenceType(
        "Journal article",
        *("JOUR", "article", "article-journal"),
        "ejour jfull inpr j journal electronicarticle academicjournal review journals ieeejournals",
    ),
    "book": ReferenceType(
        "Book",
        *("BOOK", "book", "book"),
        "ebook edbook b bookwhole bookedited editedbook electronicbook monograph booklet",
    ),
    "book-chapter": ReferenceType(
        "Book chapter",
        *("CHAP", "incollection", "chapter"),
        "echap inbook booksection electronicbooksection",
    ),
    "conference-paper": ReferenceType(
        "Conference paper",
        *("CPAPER", "inproceedings", "paper-conference"),
        "conf c conference proceedings conferenceproceedings conferenceproceeding "
        "conferenceabstract proceedingsarticle conferenceproceedingsarticle "
        "proceeding proceedingspaper ieeeconferences",
    ),
    "thesis": ReferenceType(
        "Thesis",
        *("THES", "phdthesis", "thesis"),
        "mastersthesis dissertation dissertationthesis",
    ),
    "report": ReferenceType(
        "Report", "RPRT", "techreport", "report", "govdoc governmentdocument technicalreport"
    ),
    "preprint": ReferenceType(
        "Preprint or manuscript",
        *("UNPB", "unpublished", "article"),
        "unpd manscpt manuscript postedcontent unpublishedwork unpublishedmaterial",
    ),
    REGISTRATION: ReferenceType(
        "Trial registration", "ELEC", "online", "webpage", "trialregistryrecord"
    ),
    "web-page": ReferenceType(
        "Web page", "ELEC", "online", "webpage", "web blog blogpost postweblog electronic www"
    ),
    "dataset": ReferenceType("Data set", "DATA", "dataset", "dataset", "dbase aggr"),
    "software": ReferenceType("Software", "COMP", "software", "software", "computerprogram"),
    "patent": ReferenceType("Patent", "PAT", "patent", "patent", "p"),
    "magazine-article": ReferenceType("Magazine article", "MGZN", "article", "article-magazine"),
    "newspaper-article": ReferenceType("Newspaper article", "NEWS", "article", "article-newspaper"),
    GENERIC: ReferenceType("Other", "GEN", "misc", "document", "generic"),
}


@lru_cache(maxsize=1024)
def parse_reference_type(name: str) -> str:
    """Return the key of REFERENCE_TYPES for a type's `name` in any format, or "" if unknown."""
    return _KEY_BY_NAME.get(_normalize_name(name), "")


def infer_reference_type(name: str) -> str:
    """Return the key for `name`, GENERIC if it is unknown, or "" if it is blank."""
    return parse_reference_type(name) or (GENERIC if name.strip() else "")


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


# Of the types that share a name, the first has it, except that a registration is a special case
# of a web page.
_KEY_BY_NAME = {
    _normalize_name(name): key
    for key, entry in reversed(REFERENCE_TYPES.items())
    for name in (key, entry.label, entry.ris, entry.bibtex, entry.csl, *entry.aliases.split())
} | dict.fromkeys(("elec", "online", "webpage"), "web-page")
