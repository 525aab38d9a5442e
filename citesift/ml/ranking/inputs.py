"""The fields of a record that the ranker reads. Its id, position and label are not among them."""

from typing import NamedTuple


class RankerInput(NamedTuple):
    """Field names equal those of `Record` and `Citation`. Lists are joined with "; "."""

    title: str
    abstract: str = ""
    authors: str = ""
    journal: str = ""
    keywords: str = ""
    publication_types: str = ""

    @classmethod
    def from_record(cls, record: object) -> "RankerInput":
        return cls._make(getattr(record, field) for field in cls._fields)
