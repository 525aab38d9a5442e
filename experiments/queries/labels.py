"""A review's labels. They are settled decisions only, so they reveal no blinded vote."""

from dataclasses import dataclass
from typing import Any

from django.db.models import BooleanField, Count, ExpressionWrapper, Q, QuerySet

from citesift.ml.ranking.inputs import RankerInput
from experiments.dataset_storage import DatasetTable, build_labelled_table
from screening.decisions.progress import StageProgress, is_full_text_complete
from screening.models import (
    PASSING_OUTCOMES,
    SETTLED_OUTCOMES,
    Citation,
    Outcome,
    Review,
    Source,
    Stage,
)

ABSTRACT_BASIS, TRAINING_BASIS = "Title and abstract decisions", "Training set"


@dataclass(frozen=True)
class LabelledCitations:
    label_source: str
    citations: QuerySet[Citation]
    included: Q
    excluded: Q
    class_sizes: tuple[int, int]  # included and excluded

    def load_table(self) -> DatasetTable:
        """Load the table in one query, so that concurrent decisions cannot make it inconsistent."""
        rows = self.citations.filter(self.included | self.excluded).order_by("pk")
        is_included = ExpressionWrapper(self.included, BooleanField())
        columns = rows.values_list("pk", "original_id", is_included, *RankerInput._fields)
        return build_labelled_table(
            (original_id or str(pk), included, RankerInput._make(fields))
            for pk, original_id, included, *fields in columns.iterator()
        )


def build_outcome_filter(review: Review, stage: Stage, *outcomes: str) -> Q:
    return Q(pk__in=review.decisions.filter(stage=stage, outcome__in=outcomes).values("citation"))


def get_review_labels(review: Review, stages: dict[str, StageProgress]) -> LabelledCitations:
    """Return the full-text labels if that stage is complete, and otherwise the abstract labels.

    Maybe and Not retrieved belong to neither class.
    """
    pool = review.citations.filter_pool()
    excluded = build_outcome_filter(review, Stage.ABSTRACT, Outcome.EXCLUDE)
    abstract_stage, full_text_stage = stages[Stage.ABSTRACT], stages[Stage.FULL_TEXT]
    if not is_full_text_complete(review, stages):
        included = build_outcome_filter(review, Stage.ABSTRACT, Outcome.INCLUDE)
        sizes = abstract_stage.included, abstract_stage.excluded
        return LabelledCitations(ABSTRACT_BASIS, pool, included, excluded, sizes)
    passed = build_outcome_filter(review, Stage.ABSTRACT, *PASSING_OUTCOMES)
    included = passed & build_outcome_filter(review, Stage.FULL_TEXT, Outcome.INCLUDE)
    excluded |= passed & build_outcome_filter(review, Stage.FULL_TEXT, Outcome.EXCLUDE)
    sizes = full_text_stage.included, abstract_stage.excluded + full_text_stage.excluded
    return LabelledCitations("Full-text decisions", pool, included, excluded, sizes)


def annotate_class_sizes(sources: QuerySet[Source]) -> QuerySet[Source]:
    return sources.annotate(
        includes=Count("citations", filter=Q(citations__file_label=Outcome.INCLUDE)),
        excludes=Count("citations", filter=Q(citations__file_label=Outcome.EXCLUDE)),
    )


def get_training_labels(source: Any) -> LabelledCitations:
    """Return the labels of a training set. `source` must come from `annotate_class_sizes`."""
    included, excluded = Q(file_label=Outcome.INCLUDE), Q(file_label=Outcome.EXCLUDE)
    sizes = source.includes, source.excludes
    return LabelledCitations(TRAINING_BASIS, source.citations.all(), included, excluded, sizes)


def get_unlabelled_citations(review: Review, *, registry_only: bool) -> QuerySet[Citation]:
    citations = review.citations.filter_pool().exclude(
        build_outcome_filter(review, Stage.ABSTRACT, *SETTLED_OUTCOMES)
    )
    if registry_only:
        citations = citations.filter(Q(source__is_register=True) | ~Q(nct_id=""))
    return citations.order_by("pk")
