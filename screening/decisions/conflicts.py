"""Conflicts and adjudications, as far as a member may see them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from citesift.db.batches import iterate_batches
from screening.decisions.blinding import build_visibility_filter
from screening.decisions.consensus import CurrentVote, compute_current_votes
from screening.decisions.histories import load_labels
from screening.models import Decision, Label, Membership, Origin, Outcome, Review
from screening.models.citation import build_canonical_id
from screening.models.reasons import ReasonList


def filter_disputes(member: Membership) -> QuerySet[Decision]:
    """Return the open and the adjudicated conflicts. An adjudication can be changed or undone."""
    disputed = Q(outcome=Outcome.CONFLICT) | Q(origin=Origin.ADJUDICATED)
    return Decision.objects.filter(
        disputed, build_visibility_filter(member), review=member.review_id
    )


def filter_conflicts(member: Membership) -> QuerySet[Decision]:
    return filter_disputes(member).filter(outcome=Outcome.CONFLICT).order_by("citation")


def can_adjudicate(member: Membership, citation_id: int, stage: str) -> bool:
    return filter_disputes(member).filter(citation=citation_id, stage=stage).exists()


@dataclass(frozen=True)
class AdjudicationState:
    """The adjudication of one record at one stage, as the Conflicts page shows it to a member."""

    ruling: CurrentVote | None  # the adjudication in force
    draft: CurrentVote | None  # the member's own reason and note, without a verdict
    voted_at: datetime | None  # of the latest verdict or withdrawal by anyone

    @property
    def reason(self) -> str:
        vote = self.ruling or self.draft
        return vote.reason if vote else ""

    @property
    def note(self) -> str:
        return self.draft.note if self.draft else ""


def build_adjudication_state(
    user_id: int, labels: Sequence[Label], reasons: ReasonList, *, is_adjudicated: bool
) -> AdjudicationState:
    """`labels` are those of one record at one stage, oldest first."""
    ruling = compute_current_votes(labels, reasons)[Origin.ADJUDICATED] if is_adjudicated else None
    return AdjudicationState(
        ruling=ruling,
        draft=get_adjudicator_drafts(labels, reasons).get(user_id),
        voted_at=max((label.created_at for label in labels if not label.is_remark), default=None),
    )


def get_adjudicator_drafts(labels: Sequence[Label], reasons: ReasonList) -> dict[int, CurrentVote]:
    """Map each person who has used the Conflicts page to their own latest reason and note."""
    adjudications = [label for label in labels if label.origin == Origin.ADJUDICATED]
    drafts = {}
    for user_id in sorted({label.reviewer_id for label in adjudications}):
        own_labels = [label for label in adjudications if label.reviewer_id == user_id]
        drafts[user_id] = replace(
            compute_current_votes(own_labels, reasons)[Origin.ADJUDICATED], verdict=""
        )
    return drafts


def load_adjudication(member: Membership, decision: Decision) -> AdjudicationState:
    stage_labels = Label.objects.filter(stage=decision.stage)
    return build_adjudication_state(
        member.user_id,
        load_labels([decision.citation_id], stage_labels)[decision.citation_id],
        member.review.load_reasons(),
        is_adjudicated=decision.origin == Origin.ADJUDICATED,
    )


@dataclass(frozen=True)
class AdjudicatorEntry:
    """A person's adjudication or note. Only the adjudication in force has a verdict and reason."""

    user_id: int
    verdict: str
    reason: str
    note: str


def load_adjudicator_entries(
    review: Review, decisions: Iterable[Decision]
) -> dict[tuple[int, str], list[AdjudicatorEntry]]:
    """Map the citation id and stage of each of `decisions` to its adjudicators' entries."""
    reasons, entries = review.load_reasons(), {}
    for batch in iterate_batches(decisions):
        adjudications = Label.objects.filter(origin=Origin.ADJUDICATED)
        labels_by_record = load_labels({decision.citation_id for decision in batch}, adjudications)
        for decision in batch:
            labels = labels_by_record.get(decision.citation_id, [])
            if labels := [label for label in labels if label.stage == decision.stage]:
                key = (decision.citation_id, decision.stage)
                entries[key] = build_entries(decision, labels, reasons)
    return entries


def build_entries(
    decision: Decision, labels: Sequence[Label], reasons: ReasonList
) -> list[AdjudicatorEntry]:
    ruling = compute_current_votes(labels, reasons)[Origin.ADJUDICATED]
    entries = []
    for user_id, draft in get_adjudicator_drafts(labels, reasons).items():
        if decision.origin == Origin.ADJUDICATED and user_id == ruling.author_id:
            entries.append(AdjudicatorEntry(user_id, ruling.verdict, ruling.reason, draft.note))
        elif draft.note:
            entries.append(AdjudicatorEntry(user_id, "", "", draft.note))
    return entries


def find_last_adjudicated(member: Membership) -> tuple[Decision, AdjudicationState] | None:
    """Return the latest of the member's adjudications that is in force, for the Undo button."""
    adjudicated = Decision.objects.filter(origin=Origin.ADJUDICATED, stage=OuterRef("stage"))
    rulings = Label.objects.filter(origin=Origin.ADJUDICATED, is_remark=False)
    own_rulings = (
        rulings.filter(review=member.review_id, reviewer=member.user_id, restored_vote_at=None)
        .exclude(verdict="")
        .annotate(group_id=build_canonical_id("citation"))
        .filter(Exists(adjudicated.filter(citation=OuterRef("group_id"))))
        .order_by("-pk")
    )
    for canonical_id, stage, created_at in own_rulings.values_list(
        "group_id", "stage", "created_at"
    ):
        decision = Decision.objects.select_related("citation").get(
            citation=canonical_id, stage=stage
        )
        state = load_adjudication(member, decision)
        if state.ruling and state.ruling.voted_at == created_at:
            return decision, state
    return None
