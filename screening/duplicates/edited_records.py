"""Matches an edited record both as it stands and as it was imported.

A later export of the same search repeats the uncorrected values, and must still be recognised.
"""

from dataclasses import replace
from typing import Any

from citesift.bibliography.record import Record
from screening.models import Review
from screening.models.edit import load_replaced_values

CandidatePair = tuple[int, int, str]  # two citation ids, and the reason for comparing them


def append_imported_versions(review: Review, ids: list[int], records: list[Record]) -> None:
    """Append to `records` the unedited version of each edited one, and its id to `ids`."""
    values_by_id: dict[int, Any] = load_replaced_values(citation__review=review)
    edited = [(pk, record) for pk, record in zip(ids, records, strict=True) if pk in values_by_id]
    for pk, record in edited:
        ids.append(pk)
        records.append(replace(record, **values_by_id[pk]))


def separate_groups(groups: list[list[int]]) -> tuple[list[list[int]], list[CandidatePair]]:
    """Make the id lists `groups` disjoint, where a record's two versions match different records.

    The edit may have turned one study into another, so a person decides on the second match.
    """
    reason = "They match with or without an edit, but the other version matches another record."
    used_ids: set[int] = set()
    disjoint_groups, candidate_pairs = [], []
    for group in groups:
        member_ids = list(dict.fromkeys(group))
        new_ids = [pk for pk in member_ids if pk not in used_ids]
        if len(member_ids) > 1 and new_ids:
            candidate_pairs += [(new_ids[0], pk, reason) for pk in member_ids if pk in used_ids]
        if len(new_ids) > 1:
            disjoint_groups.append(new_ids)
            used_ids.update(new_ids)
    return disjoint_groups, candidate_pairs
