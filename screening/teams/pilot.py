"""Manages the pilot, a random sample that every reviewer screens first."""

import random
from collections import defaultdict
from collections.abc import Mapping

from citesift.accounts.models import User
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError
from screening.decisions.recompute import recompute_decisions
from screening.models import Citation, Outcome, Review, Stage
from screening.teams.pilot_status import MIN_PILOT_VOTES, get_screener_ids, list_open_pilot_records


def draw_pilot(review: Review, actor: User) -> None:
    """Grow or shrink the sample to `review.pilot_size`. Records with a vote stay in it."""
    pilot = review.citations.filter_pool().filter(in_pilot=True, pilot_vote_count__isnull=False)
    unvoted = review.citations.filter_pool().filter(decisions=None)
    if review.pilot_size == 0:
        unvoted.filter(in_pilot=True).update(in_pilot=False, pilot_vote_count=None)
        # Includes the records of removed imports, which can be restored later.
        ended_ids = review.citations.filter(in_pilot=True).values_list("pk", flat=True)
        set_vote_counts(review, actor, dict.fromkeys(ended_ids), cause="Ending the pilot")
        return
    size_change = review.pilot_size - pilot.count()
    candidate_ids = sorted(unvoted.filter(in_pilot=size_change < 0).values_list("pk", flat=True))
    if len(candidate_ids) < abs(size_change):
        raise ActionError(
            f"A pilot of {review.pilot_size:,} is not possible: it is drawn from records that "
            "nobody has voted on. Import your searches first, or choose another size."
        )
    sample = Citation.objects.filter(
        pk__in=random.Random(review.pk).sample(candidate_ids, abs(size_change))
    )
    sample.update(
        in_pilot=size_change > 0, pilot_vote_count=MIN_PILOT_VOTES if size_change > 0 else None
    )
    update_pilot_vote_counts(review, actor)


def update_pilot_vote_counts(
    review: Review, actor: User | None, *, may_lower: bool = False
) -> None:
    """Make each incomplete pilot record wait for all who screen. Complete ones do not change.

    Without `may_lower`, a record still waits for people of an opened archive who have yet to join.
    """
    screener_ids, vote_counts = get_screener_ids(review), {}
    for record in list_open_pilot_records(review):
        minimum = MIN_PILOT_VOTES if may_lower else record.vote_count
        vote_counts[record.citation_id] = max(minimum, len(screener_ids | record.voter_ids))
    set_vote_counts(review, actor, vote_counts, cause="A change to the team")


def set_vote_counts(
    review: Review, actor: User | None, vote_counts: Mapping[int, int | None], *, cause: str
) -> None:
    """Store `Citation.pilot_vote_count` by citation id, and log any votes that this reveals."""
    if not vote_counts:
        return
    ids_by_count = defaultdict(list)
    for citation_id, vote_count in vote_counts.items():
        ids_by_count[vote_count].append(citation_id)
    for vote_count, citation_ids in ids_by_count.items():
        Citation.objects.filter(pk__in=citation_ids).update(pilot_vote_count=vote_count)
    waiting = review.decisions.filter(
        stage=Stage.ABSTRACT, outcome=Outcome.WAITING, citation__in=list(vote_counts)
    )
    waiting_count = waiting.count()
    recompute_decisions(review, list(vote_counts))
    if closed_count := waiting_count - waiting.count():
        text = (
            f"{cause} closed {closed_count:,} half-screened pilot records on the votes given so "
            "far. The team can see those votes once a record is settled."
        )
        record_audit_event(review, actor, "blinding", text)
