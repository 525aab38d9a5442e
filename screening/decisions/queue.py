"""Chooses the citation that a reviewer screens next."""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from django.utils import timezone

from screening.core.compiled_queries import (
    list_awaiting_ids,
    list_colleague_assignments,
    list_first_pilot_id,
    list_lowest_open_id,
    list_open_ids,
    read_queue_bytes,
)
from screening.decisions.typed_records import list_typed_ids
from screening.models import Membership, Stage
from screening.models.ranking import ID_TYPECODE
from screening.ranking.queries import ID_BYTES

MIN_WINDOW_SIZE, MAX_WINDOW_SIZE = 16, 512  # ids


@dataclass(frozen=True)
class QueueOptions:
    undone_id: int | None = None  # a citation whose vote was just withdrawn; it is served again
    after_id: int = 0  # where the order is by id, citations up to this id are served last
    second_votes: bool = False  # serve only half-screened records


def find_next_citation_id(member: Membership, stage: str, options: QueueOptions) -> int | None:
    """Return the member's assigned citation if it is still open, or else the best open one."""
    review = member.review
    if options.undone_id and list_open_ids(member, stage, [options.undone_id]):
        return options.undone_id
    # After a stop, only half-screened and typed records are served.
    only_awaiting = bool(options.second_votes or (stage == Stage.ABSTRACT and review.stopped_at))
    unavailable_ids = find_fully_assigned_ids(member, stage)

    assigned_id = member.holding_id if member.holding_stage == stage else None
    if assigned_id and assigned_id > options.after_id and assigned_id not in unavailable_ids:
        list_eligible_ids = list_awaiting_ids if only_awaiting else list_open_ids
        if list_eligible_ids(member, stage, [assigned_id]):
            return assigned_id
    if stage == Stage.ABSTRACT and not only_awaiting:
        if review.pilot_size and (rows := list_first_pilot_id(member)):
            return rows[0][0]
        for window in iterate_queue_windows(member, MIN_WINDOW_SIZE + 2 * len(unavailable_ids)):
            candidate_ids = [pk for pk in window if pk not in unavailable_ids]
            if candidate_ids and (rows := list_open_ids(member, stage, candidate_ids)):
                return next(pk for pk in candidate_ids if (pk,) in rows)
    # The order by id also covers citations that are in no ranking yet.
    excluded_ids = [0, *unavailable_ids]  # a compiled query takes no empty list
    for after_id in dict.fromkeys([options.after_id, 0]):
        if rows := list_lowest_open_id(member, stage, only_awaiting, after_id, excluded_ids):
            return rows[0][0]
    is_stopped = only_awaiting and not options.second_votes
    return find_open_typed_id(member, unavailable_ids) if is_stopped else None


def find_open_typed_id(member: Membership, unavailable_ids: set[int]) -> int | None:
    """Return a typed record that needs the member's abstract vote. No stop covers these."""
    typed_ids = [pk for pk in list_typed_ids(member.review) if pk not in unavailable_ids]
    rows = list_open_ids(member, Stage.ABSTRACT, typed_ids) if typed_ids else []
    return min((pk for (pk,) in rows), default=None)


def find_fully_assigned_ids(member: Membership, stage: str) -> set[int]:
    """Return the citations that will need no more votes once their assigned reviewers vote."""
    now, vote_counts = timezone.now(), Counter[int]()
    for citation_id, expires_at, lacks_votes in list_colleague_assignments(member, stage):
        if expires_at > now:
            # An existing vote is counted once, with the citation's first assignment.
            vote_counts[citation_id] += 1 + (not lacks_votes and citation_id not in vote_counts)
    required_count = member.review.get_required_vote_count(stage)
    return {pk for pk, vote_count in vote_counts.items() if vote_count >= required_count}


def iterate_queue_windows(member: Membership, window_size: int) -> Iterator[list[int]]:
    """Yield the ranked ids in growing windows, so that the usual call reads only the first."""
    start = 0
    while rows := read_queue_bytes(member, start * ID_BYTES + 1, window_size * ID_BYTES):
        if not (packed_ids := rows[0][0]):
            return
        yield array(ID_TYPECODE, bytes(packed_ids)).tolist()
        start, window_size = start + window_size, min(MAX_WINDOW_SIZE, window_size * 4)
