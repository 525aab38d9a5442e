"""A review's exclusion reasons. Each has a key that survives renaming, reordering and merging."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import starmap
from typing import Any

from citesift.stored_formats import StoredField, StoredFormatError, StoredSchema

DEFAULT_REASON_NAMES = [
    "Wrong population",
    "Wrong intervention",
    "Wrong comparator",
    "Wrong outcome",
    "Wrong study design",
    "Wrong publication type",
]


def normalize_name(name: str) -> str:
    """Return the form in which two reason names are compared: no case, single spaces."""
    return " ".join(name.split()).casefold()


@dataclass
class Reason:
    key: int
    name: str
    is_offered: bool = True  # False: not selectable, but existing votes keep it
    merged_into: int | None = None  # key of the reason that its votes are counted under
    former_names: list[str] = field(default_factory=list)  # stale pages still send these


REASON_SCHEMA = StoredSchema(
    "an exclusion reason",
    StoredField("key", int),
    StoredField("name", str),
    StoredField("is_offered", bool),
    StoredField("merged_into", int | None),
    StoredField("former_names", list),
)


class ReasonList:
    """The deserialized value of `Review.reason_list`, in display order."""

    def __init__(self, rows: Iterable[dict[str, Any]]) -> None:
        self.reasons = [Reason(**REASON_SCHEMA.load_values(row)) for row in rows]

    @classmethod
    def from_names(cls, names: Iterable[str]) -> "ReasonList":
        reason_list = cls([])
        first_spellings: dict[str, str] = {}
        for name in filter(None, map(str.strip, names)):
            first_spellings.setdefault(normalize_name(name), name)
        reason_list.reasons = list(starmap(Reason, enumerate(first_spellings.values(), 1)))
        return reason_list

    def __iter__(self) -> Iterator[Reason]:
        return iter(self.reasons)

    def serialize(self) -> list[dict[str, Any]]:
        return [REASON_SCHEMA.dump_object(reason) for reason in self]

    def validate(self) -> None:
        """Raise StoredFormatError unless names, keys and merges are consistent."""
        if not all(isinstance(name, str) for reason in self for name in reason.former_names):
            raise StoredFormatError("a former name of an exclusion reason is not text")
        targets = {reason.key: [reason.merged_into] for reason in self}
        if len(targets) < len(self.reasons):
            raise StoredFormatError("two exclusion reasons have the same key")
        try:
            TopologicalSorter[Any](targets).prepare()
        except CycleError as error:
            raise StoredFormatError("exclusion reasons are merged into each other") from error

    def append(self, name: str, *, is_offered: bool = True) -> Reason:
        """Add a reason with a new key. No reason is ever deleted, so no key is reused."""
        reason = Reason(max((reason.key for reason in self), default=0) + 1, name, is_offered)
        self.reasons.append(reason)
        return reason

    def find_by_key(self, key: int | None) -> Reason | None:
        return next((reason for reason in self if reason.key == key), None)

    def find_by_name(self, name: str) -> Reason | None:
        """Return the reason that has `name` now, or else one that had it before a rename."""
        normalized = normalize_name(name)
        current = (reason for reason in self if normalize_name(reason.name) == normalized)
        former = (
            reason for reason in self if normalized in map(normalize_name, reason.former_names)
        )
        return next(current, None) or next(former, None)

    def resolve_merges(self, reason: Reason) -> Reason:
        """Follow `merged_into` to the reason under which the votes of `reason` are counted."""
        while target := self.find_by_key(reason.merged_into):
            reason = target
        return reason

    def get_current_name(self, key: int | None, text: str) -> str:
        """Return the current name of the reason `key`, or the free `text` if `key` is None."""
        reason = None if key is None else self.find_by_key(key)
        return self.resolve_merges(reason).name if reason else text

    def resolve_text(self, text: str) -> tuple[int | None, str]:
        """Return the key and current name of the reason that `text` names, or (None, `text`)."""
        if text and (reason := self.find_by_name(text)):
            return reason.key, self.resolve_merges(reason).name
        return None, text

    def list_offered_names(self) -> list[str]:
        return [reason.name for reason in self if reason.is_offered and not reason.merged_into]


def build_default_reasons() -> list[dict[str, Any]]:
    return ReasonList.from_names(DEFAULT_REASON_NAMES).serialize()
