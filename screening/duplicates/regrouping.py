"""Stores duplicate groups: selects each canonical copy, and fills its empty fields.

A group can have thousands of copies, so no copy is loaded as a model or saved on its own.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from citesift.bibliography.duplicates import score_completeness
from citesift.db.ids import inline_ids
from screening.decisions.histories import load_duplicate_groups
from screening.models import Citation, Review, SourceState
from screening.models.citation import BIBLIOGRAPHIC_FIELDS
from screening.registries.regrouping import REGROUP_WRAPPERS
from screening.registries.tables import list_tables

RANKED_TEXT_FIELDS = {"title", "abstract"}
NO_PILOT_VALUES = {"in_pilot": False, "pilot_vote_count": None}
COPY_COLUMNS = ["id", "duplicate_of", "source_id", "borrowed", *NO_PILOT_VALUES]
Copy = Any  # a named tuple of COPY_COLUMNS and BIBLIOGRAPHIC_FIELDS


@dataclass(frozen=True)
class GroupChange:
    canonical_id: int
    moved_ids: list[int]  # the duplicates that do not point at `canonical_id` yet
    values_by_id: dict[int, dict[str, Any]]  # every other change, by citation id and field


def regroup_citations(
    review: Review, groups: Sequence[Sequence[int]], *, intact_ids: Sequence[int] = ()
) -> bool:
    """Make each of `groups` one duplicate group, with its most complete copy as canonical.

    `intact_ids` is a further group, whose membership has changed but whose rows need no change.
    Return whether any text that the ranker reads has changed.
    """
    regrouped_ids = [pk for group in groups for pk in group]
    ids = [*regrouped_ids, *intact_ids]
    with ExitStack() as stack:
        for wrapper in REGROUP_WRAPPERS:
            stack.enter_context(wrapper(review, ids))
        texts_changed = store_groups(review, groups, regrouped_ids)
    for table in list_tables():
        if table.on_regroup:
            table.on_regroup(review, ids)
    return texts_changed


def store_groups(review: Review, groups: Sequence[Sequence[int]], ids: list[int]) -> bool:
    """Save the changes to `groups`, whose members are `ids`. Return whether any text changed."""
    citations = Citation.objects.filter(pk__in=inline_ids(ids))
    rows = citations.values_list(*COPY_COLUMNS, *BIBLIOGRAPHIC_FIELDS, named=True)
    copies_by_id = {copy.id: copy for copy in rows}
    active_sources = review.sources.filter(state=SourceState.DONE)
    active_source_ids = set(active_sources.values_list("pk", flat=True))
    texts_changed = False
    for group in groups:
        change = compute_group_change([copies_by_id[pk] for pk in sorted(group)], active_source_ids)
        if change.moved_ids:
            moved_copies = Citation.objects.filter(pk__in=inline_ids(change.moved_ids))
            moved_copies.update(duplicate_of=change.canonical_id)
        for pk, values in change.values_by_id.items():
            Citation.objects.filter(pk=pk).update(**values)
            texts_changed |= not RANKED_TEXT_FIELDS.isdisjoint(values)
    return texts_changed


def compute_group_change(copies: list[Copy], active_source_ids: set[int]) -> GroupChange:
    """Point `copies` at the most complete one, and fill its empty fields from the others."""
    values_by_id: dict[int, dict[str, Any]] = {}
    own_copies = []  # as imported, without the values that they have borrowed
    for copy in copies:
        if copy.borrowed or copy.in_pilot or copy.pilot_vote_count:
            empty_citation = Citation()
            values = {name: getattr(empty_citation, name) for name in copy.borrowed.split()}
            values_by_id[copy.id] = values | NO_PILOT_VALUES | {"borrowed": ""}
            own_copies.append(copy._replace(**values))
        else:
            own_copies.append(copy)
    active_copies = [copy for copy in own_copies if copy.source_id in active_source_ids]
    canonical = max(active_copies or own_copies, key=score_completeness)
    canonical_values = find_borrowed_values(canonical, active_copies or own_copies)
    if canonical_values:
        canonical_values["borrowed"] = "".join(f"{name} " for name in canonical_values)
    if any(copy.in_pilot for copy in copies):
        canonical_values["in_pilot"] = True
    if pilot_vote_count := max(copy.pilot_vote_count or 0 for copy in copies):
        canonical_values["pilot_vote_count"] = pilot_vote_count
    if canonical.duplicate_of:
        canonical_values["duplicate_of"] = None
    if canonical_values:
        values_by_id[canonical.id] = values_by_id.get(canonical.id, {}) | canonical_values
    moved_ids = [copy.id for copy in copies if canonical.id not in (copy.id, copy.duplicate_of)]
    return GroupChange(canonical.id, moved_ids, values_by_id)


def find_borrowed_values(canonical: Copy, copies: list[Copy]) -> dict[str, Any]:
    """Map each empty field of `canonical` to its longest value among `copies`, if it has any."""
    borrowed_values = {}
    for name in BIBLIOGRAPHIC_FIELDS:
        if not getattr(canonical, name) and (
            values := list(filter(None, map(attrgetter(name), copies)))
        ):
            borrowed_values[name] = max(values, key=lambda value: len(str(value)))
    return borrowed_values


def rebuild_duplicate_groups(review: Review, citation_ids: list[int]) -> None:
    """Reselect the canonical copy in the groups of `citation_ids`, from the active imports."""
    citations = Citation.objects.filter(pk__in=citation_ids).only("duplicate_of")
    groups = load_duplicate_groups([citation.canonical_id for citation in citations])
    regroup_citations(review, list(groups.values()))


def merge_groups(review: Review, groups: Sequence[Sequence[int]]) -> bool:
    """Merge each list of canonical ids in `groups`, with the copies that they already have."""
    copies = load_duplicate_groups([pk for group in groups for pk in group])
    return regroup_citations(
        review, [[pk for canonical_id in group for pk in copies[canonical_id]] for group in groups]
    )
