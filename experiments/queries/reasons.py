"""A review's settled includes and exclusion reasons, as classes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Case, Count, Exists, OuterRef, Subquery, TextField, Value, When
from django.db.models.functions import Concat

from citesift.bibliography.record import build_record_text
from experiments.dataset_storage import DatasetTable
from experiments.queries.labels import ABSTRACT_BASIS, LabelledCitations, build_outcome_filter
from screening.models import PASSING_OUTCOMES, Decision, Outcome, Review, Stage

INCLUDED_CLASS = "Included"
EXCLUDED_PREFIX = "Excluded: "  # followed by the reason


class ExclusionCount(NamedTuple):
    reason: str
    citation_count: int
    overturned_count: int  # of these, the citations that the abstract stage included


def count_exclusions(reviews: Sequence[Review]) -> list[list[ExclusionCount]]:
    was_included = Decision.objects.filter(citation=OuterRef("citation"), outcome=Outcome.INCLUDE)
    rows = (
        Decision.objects.filter(review__in=reviews, outcome=Outcome.EXCLUDE)
        .values_list("review", "reason")
        .annotate(all=Count("pk"), overturned=Count("pk", filter=Exists(was_included)))
    )
    counts_by_review = defaultdict(list)
    for review_id, *counts in sorted(rows):
        counts_by_review[review_id].append(ExclusionCount(*counts))
    return [counts_by_review[review.pk] for review in reviews]


def count_reason_classes(
    labelled: LabelledCitations, exclusions: list[ExclusionCount]
) -> tuple[dict[str, int], int]:
    """Return the citation count of each class, and the number of excludes with no reason."""
    sizes = {
        EXCLUDED_PREFIX + exclusion.reason: exclusion.citation_count for exclusion in exclusions
    }
    overturned_count = (
        sum(exclusion.overturned_count for exclusion in exclusions)
        if labelled.label_source == ABSTRACT_BASIS
        else 0
    )
    if include_count := labelled.class_sizes[0] - overturned_count:
        sizes[INCLUDED_CLASS] = include_count
    return sizes, sizes.pop(EXCLUDED_PREFIX, 0)


def load_reasons_table(review: Review, labelled: LabelledCitations) -> DatasetTable:
    """Load each citation's text and class.

    A full-text exclusion counts even while that stage is incomplete. Until it is complete, the
    includes are those of the abstract stage.
    """
    exclusions = Decision.objects.filter(citation=OuterRef("pk"), outcome=Outcome.EXCLUDE)
    reason = Subquery(exclusions.order_by("stage").values("reason")[:1])
    passed = build_outcome_filter(review, Stage.ABSTRACT, *PASSING_OUTCOMES)
    excluded_at_full_text = passed & build_outcome_filter(review, Stage.FULL_TEXT, Outcome.EXCLUDE)
    excluded = labelled.excluded | excluded_at_full_text
    name = Case(
        When(excluded, Concat(Value(EXCLUDED_PREFIX), reason, output_field=TextField())),
        default=Value(INCLUDED_CLASS),
        output_field=TextField(),
    )
    citations = labelled.citations.filter(labelled.included | excluded).annotate(class_name=name)
    rows = citations.exclude(class_name=EXCLUDED_PREFIX).order_by("pk")
    values = list(rows.values_list("title", "abstract", "class_name"))
    return {
        "text": [build_record_text(title, abstract).strip() for title, abstract, _ in values],
        "label": [name for *_, name in values],
    }
