"""Assigns each reviewer their next citation."""

from django.utils import timezone

from citesift.db.operations import acquire_advisory_lock
from screening.core.locks import require_role
from screening.decisions.queue import QueueOptions, find_next_citation_id
from screening.models import Citation, Membership, Role
from screening.models.team import ASSIGNMENT_TIMEOUT


def assign_next_id(*, member: Membership, stage: str, options: QueueOptions) -> int | None:
    """Reserve the next citation for `member` for ASSIGNMENT_TIMEOUT, and return its id."""
    require_role(member, Role.REVIEWER)
    # Votes wait for the review's row lock, so assignments use a separate lock.
    with acquire_advisory_lock(member.review_id):
        citation_id = find_next_citation_id(member, stage, options)
        member.holding_id, member.holding_stage = citation_id, stage
        member.held_until = timezone.now() + ASSIGNMENT_TIMEOUT
        Membership.objects.filter(pk=member.pk).update(
            holding=citation_id, holding_stage=stage, held_until=member.held_until
        )
    return citation_id


def assign_next_citation(*, member: Membership, stage: str) -> Citation | None:
    """Call `assign_next_id` with the default options, and load the citation."""
    citation_id = assign_next_id(member=member, stage=stage, options=QueueOptions())
    return Citation.objects.get(pk=citation_id) if citation_id else None
