"""Loads the label history of records, across their merged copies."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Q, QuerySet

from citesift.db.ids import inline_ids
from screening.decisions.consensus import RecordHistory
from screening.models import Citation, Label, Review
from screening.models.citation import build_canonical_id


def filter_copies(canonical_ids: Collection[int]) -> QuerySet[Citation]:
    """Return the citations `canonical_ids` and their duplicates."""
    ids = inline_ids(canonical_ids)
    return Citation.objects.filter(Q(pk__in=ids) | Q(duplicate_of__in=ids))


def map_canonical_ids(canonical_ids: Collection[int]) -> dict[int, int]:
    """Map each of `canonical_ids`, and each of their duplicates, to its canonical id."""
    group = filter_copies(canonical_ids)
    return {
        pk: duplicate_of_id or pk for pk, duplicate_of_id in group.values_list("pk", "duplicate_of")
    }


def load_duplicate_groups(canonical_ids: Collection[int]) -> dict[int, list[int]]:
    """Map each of `canonical_ids` to the ids of all copies in its group, its own included."""
    groups = defaultdict(list)
    for citation_id, canonical_id in map_canonical_ids(canonical_ids).items():
        groups[canonical_id].append(citation_id)
    return groups


def load_labels(canonical_ids: Collection[int], labels: QuerySet[Label]) -> dict[int, list[Label]]:
    """Map each of `canonical_ids` to the `labels` on it or on its copies, oldest first."""
    copies = filter_copies(canonical_ids)
    rows = labels.filter(citation__in=copies).annotate(group_id=build_canonical_id("citation"))
    labels_by_record: dict[int, list[Label]] = defaultdict(list)
    for label in rows.order_by("pk"):
        labels_by_record[label.group_id].append(label)
    return labels_by_record


def load_histories(citation_ids: Collection[int]) -> dict[int, RecordHistory]:
    """Return the history of each of `citation_ids` that is in the pool and has a label."""
    labels = load_labels(citation_ids, Label.objects.all())
    pool = Citation.objects.filter_pool().filter(pk__in=labels.keys() & citation_ids)
    rows = pool.values_list("pk", "in_pilot", "pilot_vote_count")
    return {pk: RecordHistory(labels[pk], in_pilot, count) for pk, in_pilot, count in rows}


def list_labelled_ids(labels: QuerySet[Label]) -> list[int]:
    """Return the ids of the canonical citations that `labels` are on, directly or by a copy."""
    rows = labels.values_list("citation", "citation__duplicate_of").distinct()
    return sorted({duplicate_of_id or pk for pk, duplicate_of_id in rows})


def list_review_labelled_ids(review: Review) -> list[int]:
    return list_labelled_ids(review.labels.all())
