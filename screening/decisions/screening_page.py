"""Loads the data of a screening card."""

from collections import Counter
from typing import Any

from screening.core.compiled_queries import (
    build_instance,
    list_card_citation,
    list_counters,
    list_last_vote,
)
from screening.decisions.blinding import list_waiting_outcomes
from screening.decisions.progress import build_progress
from screening.models import Citation, Membership, Stage, Vote
from screening.models.tally import ALL_VOTERS


def load_citation_and_draft(
    member: Membership, stage: str, citation_id: int
) -> tuple[Citation, Vote | None]:
    """Return the citation, and the member's Vote row with any reason and note that they saved."""
    *citation_values, has_draft = list_card_citation(member, stage, citation_id)[0]
    draft = find_own_vote(member, stage, citation_id) if has_draft else None
    return build_instance(Citation, citation_values), draft


def find_own_vote(member: Membership, stage: str, citation_id: int) -> Vote | None:
    """Return the member's Vote row on the citation. A draft has an empty verdict."""
    return Vote.objects.filter(citation=citation_id, stage=stage, reviewer=member.user_id).first()


def get_last_vote(member: Membership, stage: str) -> dict[str, Any] | None:
    """Return the member's latest vote at `stage`, as the context of the Undo button."""
    names = ["citation_id", "verdict", "reason", "voted_at", "title"]
    rows = list_last_vote(member, stage)
    return {"stage": stage, **dict(zip(names, rows[0], strict=True))} if rows else None


def get_card_counts(member: Membership, stage: str) -> dict[str, Any]:
    """Return the stage's progress and, where records need several votes, the member's counts."""
    review, rows = member.review, list_counters(member)
    team_rows = [row for voter, *row in rows if voter == ALL_VOTERS]
    context: dict[str, Any] = {"progress": build_progress(review, team_rows)[stage]}
    if review.get_required_vote_count(stage) > 1 or (review.pilot_size and stage == Stage.ABSTRACT):
        counts = Counter[tuple[int, str]]()
        for voter, row_stage, outcome, count in rows:
            if row_stage == stage:
                counts[voter, outcome] = count
        context["own_vote_count"] = sum(
            count for (voter, _), count in counts.items() if voter != ALL_VOTERS
        )
        context["awaiting_count"] = sum(
            counts[ALL_VOTERS, outcome] - counts[member.user_id, outcome]
            for outcome in list_waiting_outcomes(member)
        )
    return context
