"""Loads the status, votes and history of one citation, as far as a member may see them."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from citesift.accounts.models import User
from screening.decisions.blinding import (
    build_visibility_filter,
    filter_visible_labels,
    filter_visible_votes,
    get_statuses,
)
from screening.decisions.conflicts import AdjudicatorEntry, can_adjudicate, load_adjudicator_entries
from screening.models import PASSING_OUTCOMES, Citation, Decision, Label, Membership, Outcome, Vote
from screening.registries.stages import STAGES


@dataclass(frozen=True)
class StageView:
    stage: str
    status: Outcome | None
    reason: str
    own_vote: Vote | None
    others: list[Vote]
    adjudications: list[tuple[User, AdjudicatorEntry]]
    may_adjudicate: bool


def list_stage_views(member: Membership, citation: Citation) -> list[StageView]:
    """Return a StageView for each stage that `citation` has reached."""
    statuses = get_statuses(member, [citation.pk])
    views = []
    for stage in STAGES:
        status, reason = statuses.get((citation.pk, stage), ("", ""))
        votes = list_visible_votes(member, citation.pk, stage)
        views.append(
            StageView(
                stage=stage,
                status=Outcome(status) if status else None,
                reason=reason,
                own_vote=next((vote for vote in votes if vote.reviewer_id == member.user_id), None),
                others=[vote for vote in votes if vote.reviewer_id != member.user_id],
                adjudications=list_adjudicator_entries(member, citation.pk, stage),
                may_adjudicate=member.can_screen and can_adjudicate(member, citation.pk, stage),
            )
        )
        if status not in PASSING_OUTCOMES:
            break
    return views


def list_visible_votes(member: Membership, citation_id: int, stage: str) -> list[Vote]:
    votes = filter_visible_votes(member).filter(citation=citation_id, stage=stage)
    votes = votes.exclude(verdict="", reason="", note="")
    return list(votes.select_related("reviewer").order_by("reviewer"))


def list_adjudicator_entries(
    member: Membership, citation_id: int, stage: str
) -> list[tuple[User, AdjudicatorEntry]]:
    """Return the adjudication in force and the notes left on Conflicts, each with its author."""
    decisions = Decision.objects.filter(
        build_visibility_filter(member), citation=citation_id, stage=stage
    )
    entries = load_adjudicator_entries(member.review, decisions).get((citation_id, stage), [])
    users = User.objects.in_bulk([entry.user_id for entry in entries])
    return [(users[entry.user_id], entry) for entry in entries]


def get_label_history(member: Membership, citation: Citation) -> QuerySet[Label]:
    group = Citation.objects.filter(Q(pk=citation.pk) | Q(duplicate_of=citation))
    labels = filter_visible_labels(member).filter(citation__in=group)
    return labels.select_related("reviewer").order_by("-pk")
