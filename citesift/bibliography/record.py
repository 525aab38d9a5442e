"""The bibliographic record that readers return and writers accept."""

from dataclasses import dataclass
from typing import Literal, TypeVar, dataclass_transform

Value = TypeVar("Value")
RecordLabel = Literal["include", "maybe", "exclude", ""]


class CitationError(Exception):
    """A failure whose message tells the user what happened and what to do next."""


@dataclass_transform(frozen_default=True)
def _define_value_class(cls: type[Value]) -> type[Value]:
    """Return a hashable dataclass that only the type checker freezes.

    With `frozen=True`, creating a Record takes several times as long, a seventh of a CSV's parsing.
    """
    return dataclass(slots=True, unsafe_hash=True)(cls)


@_define_value_class
class Record:
    """All strings are plain text without NUL characters. Lists are joined with "; "."""

    id: str = ""  # the file's own identifier, if it has one
    title: str = ""
    abstract: str = ""  # a structured abstract has one "HEADING: text" per line
    authors: str = ""
    year: int | None = None
    journal: str = ""
    volume: str = ""
    issue: str = ""
    pages: str = ""
    doi: str = ""  # without a resolver URL, as in 10.1000/abc
    pmid: str = ""  # digits only
    nct_id: str = ""  # set for a ClinicalTrials.gov registration, not for a paper that cites it
    url: str = ""
    keywords: str = ""  # including MeSH terms
    publication_types: str = ""
    notes: str = ""
    reference_type: str = ""  # a key of REFERENCE_TYPES, or "" if the file names none
    language: str = ""
    issn: str = ""
    isbn: str = ""
    publisher: str = ""
    pmcid: str = ""  # as in PMC1234567
    accession_number: str = ""  # the record's number in the database that exported it
    registry_ids: str = ""  # the numbers of the trial registrations that it is or cites
    extra_fields: str = ""  # unmapped tags and columns, one "name: value" per line
    label: RecordLabel = ""  # the title and abstract decision in the file
    reason: str = ""  # the reason for `label`
    full_text_label: str = ""  # "include", "exclude", "not-retrieved" or ""
    full_text_reason: str = ""
    history: str = ""  # a screening tool's data, once `separate_history` has moved it here

    @property
    def text(self) -> str:
        """The title and abstract as one string, which is the classifiers' input."""
        return build_record_text(self.title, self.abstract)


def build_record_text(title: str, abstract: str) -> str:
    return f"{title} {abstract}"
