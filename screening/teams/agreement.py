"""Derives agreement, independence and conflicts from the records with several voters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

from django.db.models import Count, QuerySet

from citesift.accounts.models import User
from citesift.db.batches import iterate_batches
from citesift.ml.agreement import Agreement, measure_agreement
from screening.decisions.blinding import (
    build_visibility_filter,
    filter_unvoted_in_progress,
    list_waiting_outcomes,
)
from screening.decisions.consensus import (
    are_in_agreement,
    compute_current_votes,
    is_reasoned_exclusion,
)
from screening.decisions.histories import load_labels
from screening.decisions.independence import iterate_independent_labels
from screening.models import (
    PASSING_OUTCOMES,
    SETTLED_OUTCOMES,
    VOTE_ORIGINS,
    Label,
    Membership,
    Origin,
    Outcome,
    Verdict,
)
from screening.models.citation import build_canonical_id
from screening.models.reasons import ReasonList
from screening.registries.stages import STAGES

PATTERN_FIELDS = (
    "reviewer_id",
    "origin",
    "verdict",
    "is_remark",
    "reason",
    "reason_key",
    "saw_others",
)
LabelPattern = tuple[tuple[Any, ...], ...]  # a record's labels, oldest first


@dataclass(frozen=True)
class SharedRecord:
    """One stage of a record on which several people have voted. Dicts are by user id."""

    citation_id: int
    outcome: str
    is_adjudicated: bool
    verdicts: dict[int, str]  # the current ones
    independent_verdicts: dict[int, str]  # the last before a colleague's could be seen or inferred
    is_independent: bool  # the current votes equal those, in the required reasons too
    had_disagreement: bool  # at any time
    has_moved_vote: bool  # made in another tool, so that its independence is unknown

    @property
    def has_sighted_voter(self) -> bool:
        """Whether someone first voted when a colleague's vote could be seen or inferred."""
        return bool(self.verdicts.keys() - self.independent_verdicts.keys())

    @property
    def was_reconciled(self) -> bool:
        """Whether a disagreement ended through a changed or withdrawn vote."""
        return (
            self.had_disagreement and self.outcome in SETTLED_OUTCOMES and not self.is_adjudicated
        )


def load_shared_records(member: Membership, stage: str) -> list[SharedRecord]:
    """Return the records at `stage` with several voters, whose votes `member` may see."""
    review, reasons = member.review, member.review.load_reasons()
    voters = review.votes.filter(stage=stage).values("citation").annotate(count=Count("pk"))
    shared_ids = voters.filter(count__gt=1).values("citation")
    decisions = review.decisions.filter(
        build_visibility_filter(member), stage=stage, citation__in=shared_ids
    )
    rows = list(decisions.values_list("citation", "outcome", "origin"))
    if not rows:
        return []
    vote_labels = Label.objects.filter(stage=stage, origin__in=VOTE_ORIGINS)
    patterns = load_label_patterns(vote_labels.filter(review=review))

    @cache  # a large review has many thousands of records, and few distinct patterns
    def summarize_pattern(pattern: LabelPattern) -> dict[str, Any] | None:
        labels = [Label(**dict(zip(PATTERN_FIELDS, values, strict=True))) for values in pattern]
        return summarize_labels(labels, stage, reasons)

    summaries = {pk: summarize_pattern(patterns[pk]) for pk, _, _ in rows if pk in patterns}
    for ids in iterate_batches(pk for pk, _, _ in rows if pk not in patterns):
        for pk, labels in load_labels(ids, vote_labels).items():
            summaries[pk] = summarize_labels(labels, stage, reasons)
    return [
        SharedRecord(pk, outcome, origin == Origin.ADJUDICATED, **summary)
        for pk, outcome, origin in rows
        if (summary := summaries.get(pk))
    ]


def load_label_patterns(labels: QuerySet[Label]) -> dict[int, LabelPattern]:
    """Map the id of each record whose `labels` are all on one copy to their PATTERN_FIELDS.

    For such a record, `summarize_labels` depends on no other field.
    """
    rows_by_record, copy_ids = defaultdict(list), defaultdict(set)
    columns = (build_canonical_id("citation"), "citation", *PATTERN_FIELDS)
    for row in labels.order_by("pk").values_list(*columns).iterator(20_000):
        copy_ids[row[0]].add(row[1])
        rows_by_record[row[0]].append(row[2:])
    return {pk: tuple(rows) for pk, rows in rows_by_record.items() if len(copy_ids[pk]) == 1}


def summarize_labels(
    labels: Sequence[Label], stage: str, reasons: ReasonList
) -> dict[str, Any] | None:
    """Return the fields of SharedRecord that `labels` determine, or None with only one voter."""
    if len({label.reviewer_id for label in labels if label.verdict}) < 2:
        return None
    votes = get_votes(labels, stage, reasons)
    independent_votes = get_votes(iterate_independent_labels(labels), stage, reasons)
    return {
        "verdicts": {user_id: verdict for user_id, (verdict, _) in votes.items()},
        "independent_verdicts": {
            user_id: verdict for user_id, (verdict, _) in independent_votes.items()
        },
        "is_independent": votes == independent_votes,
        "had_disagreement": has_disagreed(labels, stage, reasons),
        "has_moved_vote": any(label.verdict and label.origin == Origin.MOVED for label in labels),
    }


def get_votes(
    labels: Iterable[Label], stage: str, reasons: ReasonList
) -> dict[int, tuple[str, str]]:
    """Map each voter's id to their verdict, and to its reason where reviewers must agree on one."""
    return {
        vote.author_id: (vote.verdict, vote.reason if is_reasoned_exclusion([vote], stage) else "")
        for vote in compute_current_votes(labels, reasons).values()
        if vote.verdict
    }


def has_disagreed(labels: Sequence[Label], stage: str, reasons: ReasonList) -> bool:
    """Return whether the then current votes disagreed after any of `labels`."""
    for end in range(2, len(labels) + 1):
        votes = [
            vote for vote in compute_current_votes(labels[:end], reasons).values() if vote.verdict
        ]
        if len(votes) > 1 and not are_in_agreement(votes, stage):
            return True
    return False


@dataclass(frozen=True)
class PairAgreement:
    stage: str
    first_user: User
    second_user: User
    agreement: Agreement


def measure_pair_agreements(stage: str, records: Iterable[SharedRecord]) -> list[PairAgreement]:
    """Compare keeping with excluding, on independent votes. "Not retrieved" is left out."""
    tables: dict[tuple[int, int], Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for record in records:
        is_passing = {
            user_id: verdict in PASSING_OUTCOMES
            for user_id, verdict in record.independent_verdicts.items()
            if verdict != Verdict.NOT_RETRIEVED
        }
        for first_id, second_id in combinations(sorted(is_passing), 2):
            tables[first_id, second_id][is_passing[first_id], is_passing[second_id]] += 1
    users = User.objects.in_bulk({user_id for pair in tables for user_id in pair})
    return [
        PairAgreement(stage, users[first_id], users[second_id], measure_agreement(table))
        for (first_id, second_id), table in sorted(tables.items())
    ]


def may_have_hidden_conflicts(member: Membership, stage: str) -> bool:
    """Return whether blinding could be hiding a conflict, using only facts that `member` sees."""
    if Outcome.CONFLICT not in list_waiting_outcomes(member):
        return False
    votes = member.review.votes.filter(stage=stage, voted_at__isnull=False)
    colleague_count = votes.exclude(reviewer=member.user_id).values("reviewer").distinct().count()
    return colleague_count > 1 and filter_unvoted_in_progress(member, stage).exists()


def iterate_visible_agreements(member: Membership) -> Iterator[PairAgreement]:
    """Yield each pair's agreement at each stage.

    While conflicts may be hidden from `member`, only their own pairs are yielded: leaving those
    records out would overstate the others' agreement.
    """
    for stage in STAGES:
        is_limited = may_have_hidden_conflicts(member, stage)
        for pair in measure_pair_agreements(stage, load_shared_records(member, stage)):
            if not is_limited or member.user_id in (pair.first_user.pk, pair.second_user.pk):
                yield pair
