"""Records votes, notes and adjudications as labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction

from citesift.db.ids import is_valid_id
from screening.core.compiled_queries import (
    GROUP_COLUMN_COUNT,
    build_instance,
    list_archive_times,
    list_group_rows,
)
from screening.core.exceptions import StaleStateError
from screening.core.locks import authorize_and_lock_review
from screening.decisions.conflicts import build_adjudication_state, can_adjudicate
from screening.decisions.consensus import (
    CurrentVote,
    RecordHistory,
    VoterKey,
    compute_current_votes,
)
from screening.decisions.independence import iterate_independent_labels
from screening.decisions.label_edits import BaseState, CurrentState, LabelEdit, apply_edit
from screening.decisions.recompute import replace_decisions
from screening.decisions.screening_page import find_own_vote
from screening.models import (
    PASSING_OUTCOMES,
    VOTE_ORIGINS,
    Decision,
    Label,
    Membership,
    Origin,
    Review,
    Role,
    SourceState,
    Stage,
)
from screening.models.reasons import ReasonList
from screening.ranking.actions import invalidate_rankings
from screening.registries.source_types import list_screened_kinds
from screening.registries.stages import STAGES


@dataclass(frozen=True)
class DuplicateGroup:
    canonical_id: int
    citation_ids: set[int]  # of all copies, the canonical one included
    in_pilot: bool
    pilot_vote_count: int | None
    labels: list[Label]  # of all copies and stages, oldest first


@transaction.atomic
def record_label(
    *,
    member: Membership,
    citation_id: int,
    stage: str = Stage.ABSTRACT,
    origin: str = Origin.SERVED,
    verdict: str | None = None,
    reason: str | None = None,
    note: str | None = None,
    token: UUID | None = None,
    replace: bool = True,
    base: BaseState | None = None,
    is_undo: bool = False,
) -> int:
    """Save whichever of `verdict`, `reason` and `note` are given.

    An empty `verdict` withdraws the present one; with `is_undo` it restores the one before it.
    A request that is repeated with the same `token` does nothing. A page passes `base`, and the
    request is refused if that state has changed. Without `base`, `replace=False` protects an
    existing verdict. Returns the id of the canonical citation, which holds the decision.
    """
    review = authorize_and_lock_review(member, Role.REVIEWER)
    group = load_duplicate_group(review, citation_id)
    canonical_id, history = group.canonical_id, group.labels
    if token and any(label.token == token for label in history):
        return canonical_id
    if verdict is not None or reason is not None:  # a note is stored at any stage
        check_stage(member, canonical_id, stage, origin)

    reasons = review.load_reasons()
    stage_labels = [label for label in history if label.stage == stage]
    label = Label(
        review=review,
        citation_id=citation_id,
        reviewer_id=member.user_id,
        stage=stage,
        origin=origin,
        token=token,
        covers=sorted(group.citation_ids - {citation_id}),
        in_pilot=stage == Stage.ABSTRACT and bool(group.pilot_vote_count),
    )
    load_state = load_adjudication_state if origin == Origin.ADJUDICATED else load_vote_state
    state = load_state(member, canonical_id, stage, stage_labels, reasons)
    edit = LabelEdit(verdict, reason, note, base, may_replace=replace, is_undo=is_undo)
    if not apply_edit(label, edit, state, reasons):
        return canonical_id
    if is_undo and state.vote and state.vote.verdict in PASSING_OUTCOMES:
        check_later_stages(label, history, reasons)
    if origin in VOTE_ORIGINS:
        label.saw_others = has_seen_other_votes(member, label, stage_labels)
    record_history = RecordHistory([*history, label], group.in_pilot, group.pilot_vote_count)
    stale_ids = [canonical_id] if history else []
    replace_decisions(review, {canonical_id: record_history}, stale_ids=stale_ids)
    label.save()  # after `replace_decisions`, which sets `revealed_at`
    if label.verdict and member.holding_id == citation_id:
        member.holding_id = None  # saves `assign_next_id` the query whether it is still open
    if stage == Stage.ABSTRACT and not label.is_remark:
        invalidate_rankings(review)
    return canonical_id


def check_stage(member: Membership, canonical_id: int, stage: str, origin: str) -> None:
    if (previous := STAGES[stage].previous) and not has_passed_stage(canonical_id, previous):
        raise StaleStateError(f"This record has not passed {STAGES[previous].adjective} screening.")
    if origin == Origin.ADJUDICATED and not can_adjudicate(member, canonical_id, stage):
        raise StaleStateError(
            "This record has no conflict for you to settle. It may be settled already."
        )


def load_vote_state(
    member: Membership, canonical_id: int, stage: str, labels: Sequence[Label], reasons: ReasonList
) -> CurrentState:
    vote = compute_current_votes(labels, reasons).get(member.user_id)
    if not vote or not vote.verdict:
        return CurrentState(vote, vote.note if vote else "", voted_at=None, previous=None)
    stored_vote = find_own_vote(member, stage, canonical_id)
    voted_at = stored_vote.voted_at if stored_vote else None
    previous = find_vote_before(vote.latest_vote_at, member.user_id, labels, reasons)
    return CurrentState(vote, vote.note, voted_at, previous)


def load_adjudication_state(
    member: Membership, canonical_id: int, stage: str, labels: Sequence[Label], reasons: ReasonList
) -> CurrentState:
    decisions = Decision.objects.filter(citation=canonical_id, stage=stage)
    is_adjudicated = decisions.filter(origin=Origin.ADJUDICATED).exists()
    state = build_adjudication_state(member.user_id, labels, reasons, is_adjudicated=is_adjudicated)
    previous = state.ruling and find_vote_before(
        state.ruling.latest_vote_at, Origin.ADJUDICATED, labels, reasons
    )
    return CurrentState(state.ruling or state.draft, state.note, state.voted_at, previous)


def find_vote_before(
    time: datetime, voter: VoterKey, labels: Sequence[Label], reasons: ReasonList
) -> CurrentVote | None:
    earlier_labels = [label for label in labels if label.created_at < time]
    return compute_current_votes(earlier_labels, reasons).get(voter)


def has_seen_other_votes(member: Membership, label: Label, earlier_labels: Sequence[Label]) -> bool:
    """Return whether the author of `label` can see or infer a colleague's vote on its record."""
    colleague_votes = [
        other_label
        for other_label in earlier_labels
        if other_label.verdict
        and other_label.origin in VOTE_ORIGINS
        and other_label.reviewer_id != member.user_id
    ]
    if not colleague_votes:
        return False
    if any(is_revealed_to(member, vote) for vote in colleague_votes):
        return True
    if not any(
        other_label is label for other_label in iterate_independent_labels([*earlier_labels, label])
    ):
        return True
    first_vote_time = min(vote.created_at for vote in colleague_votes)
    return any(time > first_vote_time for (time,) in list_archive_times(member))


def is_revealed_to(member: Membership, vote: Label) -> bool:
    """Return whether the team could see `vote` at any time since `member` joined."""
    if vote.concealed_at and member.joined_at:
        return vote.concealed_at > member.joined_at
    return vote.revealed_at is not None


def check_later_stages(label: Label, history: Sequence[Label], reasons: ReasonList) -> None:
    """Refuse the undo `label` if it would set aside a vote at a later stage."""
    next_stages = [stage.name for stage in STAGES.values() if stage.previous == label.stage]
    later_labels = [other_label for other_label in history if other_label.stage in next_stages]
    later_votes = compute_current_votes(later_labels, reasons).values()
    if label.verdict not in PASSING_OUTCOMES and any(vote.verdict for vote in later_votes):
        raise StaleStateError(
            "The full text of this record has a vote by now, which this would set aside. To change "
            "your decision all the same, open the record's own page."
        )


def load_duplicate_group(review: Review, citation_id: int) -> DuplicateGroup:
    """Return the group of `citation_id`. Raise StaleStateError unless it is in `review`'s pool."""
    rows = list_group_rows(citation_id) if is_valid_id(citation_id) else []
    citation_values = {row[0]: row[1:GROUP_COLUMN_COUNT] for row in rows}
    if values := citation_values.get(citation_id):
        review_id, duplicate_of_id, in_pilot, pilot_vote_count, state, kind = values
        if review_id == review.pk and duplicate_of_id:  # perhaps merged since the page showed it
            return load_duplicate_group(review, duplicate_of_id)
        if review_id == review.pk and state == SourceState.DONE and kind in list_screened_kinds():
            label_rows = [row[GROUP_COLUMN_COUNT:] for row in rows if row[GROUP_COLUMN_COUNT]]
            labels = [build_instance(Label, row) for row in label_rows]
            return DuplicateGroup(
                citation_id, set(citation_values), in_pilot, pilot_vote_count, labels
            )
    raise StaleStateError("This record is not in the review. Its import may have been removed.")


def has_passed_stage(citation_id: int, stage: str) -> bool:
    decision = Decision.objects.filter(citation=citation_id, stage=stage)
    return decision.filter(outcome__in=PASSING_OUTCOMES).exists()
