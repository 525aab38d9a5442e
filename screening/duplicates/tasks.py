"""Detects and merges duplicates across all of a review's sources."""

from collections import defaultdict

from django.db.models import Value

from citesift.bibliography.duplicates import find_duplicates
from citesift.bibliography.record import Record
from citesift.db.ids import inline_ids
from citesift.jobs.runner import JobContext
from screening.core.transactions import iterate_throttled_batches, open_review_transaction
from screening.duplicates.edited_records import append_imported_versions, separate_groups
from screening.duplicates.regrouping import merge_groups
from screening.models import Citation, Event, Pair, PairState, Review
from screening.models.citation import RECORD_FIELDS, build_canonical_id
from screening.ranking.actions import refresh_pool


def merge_duplicates(context: JobContext, review_id: int) -> None:
    review = Review.objects.filter(pk=review_id).first()
    if review is None:
        return
    ids, records = [], []
    pool = review.citations.filter_pool().order_by("pk")
    # The unmapped tags are not compared, and can be larger than all other fields together.
    columns = [Value("") if name == "extra_fields" else name for name in RECORD_FIELDS]
    for pk, *values in pool.values_list("pk", *columns).iterator():
        ids.append(pk)
        records.append(Record(*values))
    append_imported_versions(review, ids, records)
    result = find_duplicates(records)
    del records
    certain_groups, candidate_pairs = separate_groups(
        [[ids[index] for index in group] for group in result.groups]
    )
    candidate_pairs += [
        (ids[pair.first], ids[pair.second], pair.reason)
        for pair in result.doubtful_pairs
        if ids[pair.first] != ids[pair.second]
    ]

    for groups in iterate_throttled_batches(certain_groups, 200):
        with open_review_transaction(context, review):
            candidate_pairs += merge_certain_duplicates(review, groups)
    with open_review_transaction(context, review):
        pairs = (
            Pair(
                review=review,
                first_id=min(first_id, second_id),
                second_id=max(first_id, second_id),
                state=PairState.DOUBTFUL,
                reason=reason,
            )
            for first_id, second_id, reason in candidate_pairs
        )
        Pair.objects.bulk_create(pairs, ignore_conflicts=True)


def merge_certain_duplicates(review: Review, groups: list[list[int]]) -> list[tuple[int, int, str]]:
    """Merge the members of the disjoint `groups` that are still in the pool.

    Return (first id, second id, reason) for each match that needs manual review, because one of its
    citations was marked as distinct from another member.
    """
    requested_ids = inline_ids(pk for group in groups for pk in group)
    pool_ids = set(
        Citation.objects.filter_pool().filter(pk__in=requested_ids).values_list("pk", flat=True)
    )
    distinct_ids = load_distinct_ids(review)
    merged_groups, candidate_pairs = [], []
    for group in groups:
        member_ids = [pk for pk in group if pk in pool_ids]
        member_id_set = set(member_ids)
        blocked_ids = [pk for pk in member_ids if distinct_ids[pk] & member_id_set]
        mergeable_ids = [pk for pk in member_ids if not distinct_ids[pk] & member_id_set]
        if len(mergeable_ids) > 1:
            merged_groups.append(mergeable_ids)
        if mergeable_ids:
            reason = "They match, but one was parted from a similar record before."
            candidate_pairs += [(mergeable_ids[0], pk, reason) for pk in blocked_ids]
    if merged_groups:
        texts_changed = merge_groups(review, merged_groups)
        Event.objects.bulk_create(
            Event(review=review, kind="merge", text="Merged as certain duplicates.", records=group)
            for group in merged_groups
        )
        # The stored size is too low only while a recomputation runs, which ends by counting.
        pool_size = max(0, review.pool_size - sum(len(group) - 1 for group in merged_groups))
        refresh_pool(review, texts_changed=texts_changed, pool_size=pool_size)
    return candidate_pairs


def load_distinct_ids(review: Review) -> dict[int, set[int]]:
    """Map each canonical id to those of the groups that are marked as distinct from it."""
    distinct_ids = defaultdict(set)
    pairs = review.pairs.filter(state=PairState.DISTINCT)
    for first_id, second_id in pairs.values_list(
        build_canonical_id("first"), build_canonical_id("second")
    ).distinct():
        distinct_ids[first_id].add(second_id)
        distinct_ids[second_id].add(first_id)
    return distinct_ids
