"""Compares the labels that an import should have with those that it has.

The preview and the job both use this module, so the preview shows what the job does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from citesift.limits import MAX_STORED_REASONS
from screening.decisions.consensus import compute_current_votes
from screening.imports.moves.plan import MISSING_REASON, PlannedLabel, fit_to_limits
from screening.models import Label, Origin, Source, Stage, Verdict
from screening.models.reasons import ReasonList
from screening.registries.stages import STAGES

OWN_ORIGINS = (Origin.SERVED, Origin.PICKED)  # of the votes that were given in CiteSift


@dataclass(frozen=True)
class LabelChanges:
    revoked: list[Label]
    added: list[PlannedLabel]
    skipped_count: int  # the file's votes by people who have voted on the record in CiteSift


def compute_changes(
    citation_id: int, planned: Sequence[PlannedLabel], labels: Sequence[Label], tool: str
) -> LabelChanges:
    """Return the changes that give `citation_id` the `planned` labels. A repeat returns none.

    `labels` are those of its whole duplicate group, oldest first. `tool` is "" unless the import is
    moved in. A move revokes the file's kept decisions, which would reveal its single votes.
    """
    file_labels = [
        label
        for label in labels
        if label.citation_id == citation_id
        and label.origin != Origin.REVOKED
        and (label.tool or label.origin == Origin.IMPORTED)
    ]
    revoked = [label for label in file_labels if label.tool != tool]
    current = [label for label in file_labels if label.tool == tool]

    verdicts = {label.stage: label.verdict for label in current if label.origin == Origin.IMPORTED}
    decisions = {stage: PlannedLabel(Origin.IMPORTED, stage, "") for stage in STAGES}
    decisions |= {label.stage: label for label in planned if label.origin == Origin.IMPORTED}
    added = [
        label for stage, label in decisions.items() if label.verdict != verdicts.get(stage, "")
    ]
    if any(label.origin != Origin.IMPORTED for label in current):
        return LabelChanges(revoked, added, 0)
    votes = [
        merge_with_own_labels(restore_vote_time(label, citation_id, labels), citation_id, labels)
        for label in planned
        if label.origin == Origin.MOVED
    ]
    adjudications = [
        label
        for label in planned
        if label.origin == Origin.ADJUDICATED and not has_own_adjudication(label.stage, labels)
    ]
    added += [*filter(None, votes), *adjudications]
    return LabelChanges(revoked, added, votes.count(None))


def restore_vote_time(
    planned: PlannedLabel, citation_id: int, labels: Sequence[Label]
) -> PlannedLabel:
    """Give a vote its time from an undone move, so that later adjudications still supersede it."""
    earlier_times = [
        label.created_at
        for label in labels
        if label.tool
        and label.origin == Origin.REVOKED
        and (label.citation_id, label.stage) == (citation_id, planned.stage)
        and label.verdict == planned.verdict
    ]
    return replace(planned, restored_vote_at=min(earlier_times)) if earlier_times else planned


def has_own_adjudication(stage: str, labels: Sequence[Label]) -> bool:
    """Return whether `labels` have a current adjudication at `stage` that was made in CiteSift."""
    own_labels = [
        label
        for label in labels
        if (label.origin, label.stage, label.tool) == (Origin.ADJUDICATED, stage, "")
    ]
    return any(vote.verdict for vote in compute_current_votes(own_labels, ReasonList([])).values())


def merge_with_own_labels(
    planned: PlannedLabel, citation_id: int, labels: Sequence[Label]
) -> PlannedLabel | None:
    """Return None if the voter has a vote from CiteSift, and else `planned` with their draft."""
    own_labels = [
        label
        for label in labels
        if label.origin in OWN_ORIGINS
        and (label.reviewer_id, label.stage) == (planned.voter_id, planned.stage)
    ]
    if not own_labels:
        return planned
    (own_vote,) = compute_current_votes(own_labels, ReasonList([])).values()
    if own_vote.verdict:
        return None
    if citation_id not in own_vote.scope or own_vote.note in planned.note:
        return planned
    return fit_to_limits(replace(planned, note=f"{own_vote.note}\n{planned.note}".strip()))


class LabelBuilder:
    """Builds unsaved labels with ascending times, and adds their full-text reasons to `reasons`."""

    def __init__(self, source: Source, tool: str, reasons: ReasonList, time: datetime) -> None:
        self.source, self.tool, self.reasons, self.time = source, tool, reasons, time

    def build_label(self, citation_id: int, planned: PlannedLabel) -> Label:
        is_exclusion = planned.stage == Stage.FULL_TEXT and planned.verdict == Verdict.EXCLUDE
        can_append = planned.reason and len(self.reasons.reasons) < MAX_STORED_REASONS
        if is_exclusion and can_append and not self.reasons.find_by_name(planned.reason):
            # After a move, the second reviewer must be able to choose the first one's reason.
            is_offered = bool(self.tool) and planned.reason != MISSING_REASON
            self.reasons.append(planned.reason, is_offered=is_offered)
        reason_key, reason = self.reasons.resolve_text(planned.reason)
        self.time += timedelta(microseconds=1)
        return Label(
            review_id=self.source.review_id,
            citation_id=citation_id,
            reviewer_id=planned.voter_id or self.source.added_by_id,
            stage=planned.stage,
            verdict=planned.verdict,
            reason=reason,
            reason_key=reason_key,
            note=planned.note,
            origin=planned.origin,
            is_remark=planned.origin == Origin.MOVED and not planned.verdict,
            tool=self.tool,
            made_at=planned.made_at,
            restored_vote_at=planned.restored_vote_at,
            created_at=self.time,
        )
