"""Finds the incomplete pilot records, and the reviewers whose votes they lack."""

from dataclasses import dataclass

from citesift.accounts.models import User
from screening.models import Outcome, Review, Role, Stage

MIN_PILOT_VOTES = 2  # also in a team of one, since colleagues may not have joined yet


def get_screener_ids(review: Review) -> set[int]:
    return set(review.memberships.exclude(role=Role.VIEWER).values_list("user", flat=True))


@dataclass(frozen=True)
class OpenPilotRecord:
    citation_id: int
    vote_count: int  # the number of votes that the record requires
    voter_ids: set[int]


def list_open_pilot_records(review: Review) -> list[OpenPilotRecord]:
    """Return the records of the running pilot that lack a vote."""
    if not review.pilot_size:
        return []
    complete = review.decisions.filter(stage=Stage.ABSTRACT).exclude(outcome=Outcome.WAITING)
    pilot = review.citations.filter_pool().filter(in_pilot=True)
    rows = pilot.exclude(pk__in=complete.values("citation")).values_list("pk", "pilot_vote_count")
    records = {pk: OpenPilotRecord(pk, count, set()) for pk, count in rows if count}
    votes = review.votes.filter(stage=Stage.ABSTRACT, citation__in=records, voted_at__isnull=False)
    for citation_id, reviewer_id in votes.values_list("citation", "reviewer"):
        records[citation_id].voter_ids.add(reviewer_id)
    return list(records.values())


@dataclass(frozen=True)
class PilotStatus:
    missing_votes: list[tuple[User, int]]  # each person that it waits for, and on how many records
    needs_new_reviewer: bool  # the present team cannot complete it


def get_pilot_status(review: Review) -> PilotStatus | None:
    """Return None unless a pilot record still lacks a vote."""
    if not (records := list_open_pilot_records(review)):
        return None
    screener_ids = get_screener_ids(review)
    counts = [
        (user, sum(user.pk not in record.voter_ids for record in records))
        for user in User.objects.filter(pk__in=screener_ids).order_by("pk")
    ]
    return PilotStatus(
        missing_votes=[(user, count) for user, count in counts if count],
        needs_new_reviewer=any(
            len(screener_ids | record.voter_ids) < record.vote_count for record in records
        ),
    )
