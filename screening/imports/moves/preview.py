"""Predicts a review's counts after a move, without storing anything or revealing a vote."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from django.db.models import Count
from django.utils import timezone

from citesift.bibliography.formats.screening_tools.separation import parse_history
from citesift.db.batches import iterate_batches
from screening.decisions.blinding import (
    annotate_status,
    filter_visible_labels,
    get_statuses,
    list_waiting_outcomes,
)
from screening.decisions.consensus import RecordHistory, replay_history
from screening.decisions.histories import filter_copies, list_review_labelled_ids, load_labels
from screening.imports.moves.changes import LabelBuilder, compute_changes
from screening.imports.moves.plan import (
    MovePlan,
    PlannedLabel,
    is_decision_overruled,
    is_full_text_maybe,
    plan_labels,
)
from screening.imports.queries import CANONICAL_ID
from screening.models import (
    PASSING_OUTCOMES,
    Citation,
    Label,
    Membership,
    Origin,
    Outcome,
    Source,
)
from screening.registries.stages import STAGES

UNREAD = "unread"
StatusKey = tuple[str, str]  # a stage and an outcome, or UNREAD
PilotFields = tuple[bool, int | None]  # `in_pilot` and `pilot_vote_count`


@dataclass
class MovePreview:
    before: Counter[StatusKey]
    after: Counter[StatusKey]
    vote_count: int = 0  # in the file
    note_count: int = 0
    tagged_count: int = 0  # records
    skipped_count: int = 0  # votes by people who have voted on the record in CiteSift
    full_text_maybe_count: int = 0  # they become notes
    overruled_count: int = 0  # team decisions that contradict all of a record's votes
    hidden_count: int = 0  # records whose outcome depends on a vote that the member may not see
    new_reasons: list[str] = field(default_factory=list)


class MoveSimulation:
    def __init__(self, member: Membership, source: Source, plan: MovePlan) -> None:
        self.member, self.source, self.plan = member, source, plan
        self.reasons = member.review.load_reasons()
        self.builder = LabelBuilder(source, plan.tool, self.reasons, timezone.now())
        rows = annotate_status(member.review.decisions.all(), member).values_list("stage", "status")  # type: ignore[misc]
        before = Counter({(stage, status): n for stage, status, n in rows.annotate(Count("pk"))})
        self.preview = MovePreview(before, before.copy())
        # A large file has many thousands of records, and few distinct patterns of votes.
        self.predict_unlabelled = cache(self._predict_unlabelled)

    def run(self) -> MovePreview:
        review, known_reason_count = self.member.review, len(self.reasons.reasons)
        labelled_ids = set(list_review_labelled_ids(review))
        copy_ids = defaultdict(list)
        for pk, canonical_id in self.source.citations.values_list("pk", CANONICAL_ID).iterator():
            copy_ids[canonical_id].append(pk)
        for canonical_ids in iterate_batches(copy_ids):
            self._add_batch({pk: copy_ids[pk] for pk in canonical_ids}, labelled_ids)
        for counts in (self.preview.before, self.preview.after):
            add_unread_counts(counts, review.pool_size)
        new_reasons = self.reasons.reasons[known_reason_count:]
        self.preview.new_reasons = sorted(reason.name for reason in new_reasons)
        return self.preview

    def _add_batch(self, copy_ids: dict[int, list[int]], labelled_ids: set[int]) -> None:
        """`copy_ids` maps each canonical id to those of its copies that are in the import."""
        ids = {*copy_ids, *(pk for group in copy_ids.values() for pk in group)}
        columns = ("pk", "file_history", "in_pilot", "pilot_vote_count")
        rows = {row[0]: row for row in Citation.objects.filter(pk__in=ids).values_list(*columns)}
        labels: dict[int, list[Label]] = {}
        visible_ids: set[int] = set()
        if labelled := list(labelled_ids.intersection(copy_ids)):
            labels = load_labels(labelled, Label.objects.all())
            visible = filter_visible_labels(self.member).filter(
                citation__in=filter_copies(labelled)
            )
            visible_ids = set(visible.values_list("pk", flat=True))
            statuses = get_statuses(self.member, labelled).items()
            self.preview.after.subtract((stage, status) for (_, stage), (status, _) in statuses)
        for canonical_id, group in copy_ids.items():
            planned = {pk: self._plan_record(rows[pk][1]) for pk in sorted(group)}
            pilot_fields = rows[canonical_id][2:]
            if canonical_id in labels or len(group) > 1:
                group_labels = labels.get(canonical_id, [])
                keys = self._predict(planned, group_labels, visible_ids, pilot_fields)
            else:
                pattern = tuple(
                    replace(label, note="", made_at=None) if label.note or label.made_at else label
                    for label in planned[group[0]]
                )
                keys = self.predict_unlabelled(pattern, pilot_fields)
            self.preview.after.update(keys)

    def _plan_record(self, file_history: str) -> list[PlannedLabel]:
        history, preview = parse_history(file_history, self.plan.tool), self.preview
        preview.tagged_count += bool(history.tags)
        preview.note_count += bool(history.note)
        preview.overruled_count += is_decision_overruled(history)
        for vote in history.votes:
            preview.vote_count += bool(vote.verdict)
            preview.note_count += bool(vote.note)
            preview.full_text_maybe_count += is_full_text_maybe(vote.verdict, self.plan)
        return plan_labels(history, self.plan)

    def _predict_unlabelled(
        self, planned: Sequence[PlannedLabel], pilot_fields: PilotFields
    ) -> list[StatusKey]:
        return self._predict({0: planned}, [], set(), pilot_fields)

    def _predict(
        self,
        planned_by_copy: Mapping[int, Sequence[PlannedLabel]],
        labels: list[Label],
        visible_ids: set[int],
        pilot_fields: PilotFields,
    ) -> list[StatusKey]:
        """Return one record's status at each stage, as the member will see it.

        A stage with a hidden vote stays in progress. Otherwise a file with one vote by the member
        would reveal that hidden vote, and leave no trace.
        """
        hidden_stages = {
            label.stage
            for label in labels
            if label.verdict and label.origin != Origin.REVOKED and label.pk not in visible_ids
        }
        self.preview.hidden_count += bool(hidden_stages)
        for citation_id, planned in planned_by_copy.items():
            changes = compute_changes(citation_id, planned, labels, self.plan.tool)
            self.preview.skipped_count += 0 if hidden_stages else changes.skipped_count
            labels = [label for label in labels if not (label.pk and label in changes.revoked)]
            labels += [self.builder.build_label(citation_id, label) for label in changes.added]
        return list(self._iterate_statuses(RecordHistory(labels, *pilot_fields), hidden_stages))

    def _iterate_statuses(
        self, history: RecordHistory, hidden_stages: set[str]
    ) -> Iterator[StatusKey]:
        for result in replay_history(self.member.review, self.reasons, history):
            if result.consensus is None:
                return
            if result.stage in hidden_stages:
                yield result.stage, Outcome.WAITING
                return
            outcome, own_vote = (
                result.consensus.outcome,
                result.votes_by_voter.get(self.member.user_id),
            )
            is_hidden = outcome in list_waiting_outcomes(self.member) and not (
                own_vote and own_vote.verdict
            )
            yield result.stage, Outcome.WAITING if is_hidden else outcome


def add_unread_counts(counts: Counter[StatusKey], pool_size: int) -> None:
    total = pool_size
    for stage in STAGES:
        counts[stage, UNREAD] = total - sum(counts[stage, outcome] for outcome in Outcome.values)
        total = sum(counts[stage, outcome] for outcome in PASSING_OUTCOMES)
