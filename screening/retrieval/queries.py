"""Queries for a review's stored searches, training set, included studies and missing abstracts."""

from django.db.models import Q, QuerySet

from screening.decisions.progress import get_progress, is_full_text_complete
from screening.imports.queries import CANONICAL_ID, get_sources
from screening.models import (
    Citation,
    Outcome,
    Review,
    Source,
    SourceKind,
    SourceState,
    Stage,
)
from screening.models.citation import CitationQuerySet
from screening.models.edit import ReplacedValue

SEARCH_KINDS = [SourceKind.PUBMED, SourceKind.REGISTRY]


def get_finished_sources(review: Review) -> QuerySet[Source]:
    """Return the review's finished imports, the newest first."""
    return get_sources(review).filter(state=SourceState.DONE)


def get_search_runs(review: Review, kind: str, query: str) -> QuerySet[Source]:
    """Return the finished first import and updates of one search, the newest first."""
    return get_finished_sources(review).filter(kind=kind, query=query)


def list_stored_searches(review: Review) -> list[Source]:
    """Return the latest finished run of each search."""
    latest_runs: dict[tuple[str, str], Source] = {}
    for source in get_finished_sources(review).filter(kind__in=SEARCH_KINDS):
        latest_runs.setdefault((source.kind, source.query), source)
    return list(latest_runs.values())


def get_training_set(review: Review) -> Source | None:
    return get_finished_sources(review).filter(kind=SourceKind.TRAINING).first()


def get_review_includes(review: Review) -> tuple[Stage, CitationQuerySet]:
    """Return the full-text stage if it is complete, else the abstract stage, and its includes."""
    stage = (
        Stage.FULL_TEXT if is_full_text_complete(review, get_progress(review)) else Stage.ABSTRACT
    )
    include_decisions = review.decisions.filter(stage=stage, outcome=Outcome.INCLUDE)
    citations = review.citations.filter_pool().filter(pk__in=include_decisions.values("citation"))
    return stage, citations.order_by("pk")


def get_citations_without_abstract(review: Review) -> QuerySet[Citation]:
    """Return the citations with a PMID of their own whose duplicate group has no abstract."""
    citations = review.citations.filter_identified().filter(abstract="").exclude(pmid="")
    citations = citations.filter(Q(duplicate_of=None) | Q(duplicate_of__abstract=""))
    # If the abstract is empty after an edit, a person has removed a wrong one.
    edited = ReplacedValue.objects.filter(citation__review=review, field_name="abstract")
    citations = citations.alias(group_id=CANONICAL_ID).exclude(
        group_id__in=edited.values("citation")
    )
    return citations.exclude(borrowed__contains="pmid")
