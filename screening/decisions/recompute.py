"""Derives the Vote and Decision tables from the labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from citesift.db.batches import iterate_batches
from citesift.db.operations import delete_rows
from citesift.jobs.queue import enqueue_once
from screening.core.recompute_status import get_recompute_key_prefix
from screening.decisions.consensus import RecordHistory, replay_history
from screening.decisions.counters import count_new_rows, count_stored_rows, update_counters
from screening.decisions.histories import list_review_labelled_ids, load_histories
from screening.decisions.job_types import RECOMPUTE_DECISIONS
from screening.models import VOTE_ORIGINS, Decision, Label, Outcome, Review, Source, Vote

MAX_SYNCHRONOUS_ROWS = 500  # labels or records; more would block other writers for too long


def recompute_decisions(review: Review, citation_ids: Iterable[int]) -> None:
    """Recompute the votes and decisions of `citation_ids`. Citations outside the pool get none."""
    for ids in iterate_batches(citation_ids):
        replace_decisions(review, load_histories(ids), stale_ids=ids)


def delete_decisions(citation_ids: list[int]) -> None:
    """Delete the votes and decisions of `citation_ids`, and subtract them from the counters."""
    update_counters(added=Counter(), removed=count_stored_rows(citation_ids))
    delete_derived_rows(citation_ids)


def delete_derived_rows(citation_ids: list[int]) -> None:
    for model in (Vote, Decision) if citation_ids else ():
        delete_rows(model.objects.filter(citation__in=citation_ids))


def replace_decisions(
    review: Review, histories: Mapping[int, RecordHistory], *, stale_ids: list[int]
) -> list[Decision]:
    """Delete the votes and decisions of `stale_ids`, and store those that follow from `histories`.

    The keys of `histories` are canonical citation ids. Returns the new decisions.
    """
    votes: list[Vote] = []
    decisions: list[Decision] = []
    labels_by_visibility: dict[bool, list[Label]] = {True: [], False: []}
    reasons = review.load_reasons()
    for canonical_id, history in histories.items():
        for result in replay_history(review, reasons, history):
            key = {"review": review, "citation_id": canonical_id, "stage": result.stage}
            votes += [
                Vote(
                    **key,
                    reviewer_id=voter,
                    verdict=vote.verdict,
                    reason=vote.reason,
                    note=vote.note,
                    voted_at=vote.latest_vote_at if vote.verdict else None,
                )
                for voter, vote in result.votes_by_voter.items()
                if isinstance(voter, int)
            ]
            if consensus := result.consensus:
                decision = Decision(
                    **key,
                    outcome=consensus.outcome,
                    reason=consensus.reason,
                    origin=consensus.origin,
                    is_draw=consensus.is_draw,
                    read_at=consensus.read_at,
                )
                decisions.append(decision)
            is_closed = consensus is not None and consensus.outcome != Outcome.WAITING
            labels_by_visibility[is_closed or not review.is_blinded] += result.labels
    for is_visible, labels in labels_by_visibility.items():
        store_visibility(labels, is_visible=is_visible)
    update_counters(added=count_new_rows(votes, decisions), removed=count_stored_rows(stale_ids))
    delete_derived_rows(stale_ids)
    Vote.objects.bulk_create(votes)
    return Decision.objects.bulk_create(decisions)


def store_visibility(labels: Iterable[Label], *, is_visible: bool) -> None:
    """Update `revealed_at` and `concealed_at` of the votes among `labels`, also of unsaved ones."""
    now, ids_by_change = timezone.now(), defaultdict(list)
    for label in labels:
        if not label.verdict or label.origin not in VOTE_ORIGINS:
            continue
        change: tuple[str, datetime | None]
        if is_visible and not label.revealed_at:
            change = ("revealed_at", now)
        elif label.revealed_at and is_visible == bool(label.concealed_at):
            change = ("concealed_at", None if is_visible else now)
        else:
            continue
        setattr(label, *change)
        if label.pk:
            ids_by_change[change].append(label.pk)
    for (name, value), label_ids in ids_by_change.items():
        for batch in iterate_batches(label_ids):
            Label.objects.filter(pk__in=batch).update(**{name: value})


def list_affected_ids(source: Source) -> tuple[list[int], list[int]]:
    """Return the canonical ids of the merged records of `source`, and its other labelled ids."""
    copies = source.review.citations.filter(duplicate_of__isnull=False)
    source_copies = copies.filter(Q(source=source) | Q(duplicate_of__source=source))
    merged_ids = set(source_copies.values_list("duplicate_of", flat=True))
    labels = source.review.labels.filter(citation__source=source, citation__duplicate_of=None)
    return sorted(merged_ids), sorted(set(labels.values_list("citation", flat=True)) - merged_ids)


def recompute_all_decisions(review: Review) -> None:
    if review.labels.all()[MAX_SYNCHRONOUS_ROWS:].exists():
        enqueue_recompute(review)
    else:
        recompute_decisions(review, list_review_labelled_ids(review))


def recompute_or_enqueue(review: Review, citation_ids: list[int]) -> None:
    """Recompute `citation_ids` now or, above MAX_SYNCHRONOUS_ROWS, the whole review in a job."""
    if len(citation_ids) > MAX_SYNCHRONOUS_ROWS:
        enqueue_recompute(review)
    else:
        recompute_decisions(review, citation_ids)


def enqueue_recompute(review: Review, source: Source | None = None) -> None:
    """Enqueue the job. Until it ends, the review allows only screening, which recomputes each
    record that it labels.
    """
    enqueue_once(
        RECOMPUTE_DECISIONS,
        scope=review.job_scope,
        key=f"{get_recompute_key_prefix(review)}{source.pk if source else 'all'}",
        review_id=review.pk,
        source_id=source and source.pk,
    )
