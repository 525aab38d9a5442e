"""Selects the typed records, which lie outside the searches that a stopping rule assesses."""

from dataclasses import fields

from django.db.models import Count, Exists, OuterRef

from screening.decisions.progress import StageProgress, build_progress
from screening.models import Citation, Review, SourceKind, SourceState, Stage


def list_typed_ids(review: Review) -> list[int]:
    """Return the canonical ids of the records that have a typed copy.

    One that a search also holds is left out if the queue served it, since screening found it then.
    """
    typed_sources = review.sources.filter(kind=SourceKind.TYPED, state=SourceState.DONE)
    rows = Citation.objects.filter(source__in=typed_sources).values_list("pk", "duplicate_of")
    if not (canonical_ids := {duplicate_of_id or pk for pk, duplicate_of_id in rows}):
        return []
    searched = Citation.objects.filter_identified().exclude(source__kind=SourceKind.TYPED)
    is_searched = Exists(searched.filter(pk=OuterRef("citation"))) | Exists(
        searched.filter(duplicate_of=OuterRef("citation"))
    )
    draws = review.decisions.filter(
        is_searched, citation__in=canonical_ids, stage=Stage.ABSTRACT, is_draw=True
    )
    return sorted(canonical_ids.difference(draws.values_list("citation", flat=True)))


def subtract_records(review: Review, progress: StageProgress, ids: list[int]) -> StageProgress:
    """Return the abstract stage's `progress` without the pool's records `ids`."""
    if not ids:
        return progress
    decisions = review.decisions.filter(citation__in=ids).values_list("stage", "outcome")
    subset = build_progress(review, decisions.annotate(Count("citation")))[Stage.ABSTRACT]
    counts = {
        field.name: getattr(progress, field.name) - getattr(subset, field.name)
        for field in fields(StageProgress)
    }
    return StageProgress(**counts | {"total": progress.total - len(ids)})
