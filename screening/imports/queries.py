"""Selects a review's imports and their screened citations."""

from django.db.models import BigIntegerField, Q, QuerySet
from django.db.models.functions import Coalesce
from django.shortcuts import get_object_or_404

from screening.models import Citation, Membership, Review, Source, SourceKind, SourceState
from screening.models.citation import build_canonical_id
from screening.models.edit import FieldEdit
from screening.models.label import FILE_ORIGINS
from screening.registries.source_types import list_screened_kinds

CANONICAL_ID = Coalesce("duplicate_of", "pk", output_field=BigIntegerField())


def get_sources(review: Review) -> QuerySet[Source]:
    return review.sources.select_related("job").defer("problems").order_by("-pk")


def get_source_or_404(member: Membership, source_id: int) -> Source:
    """Load the source and its job in one query.

    With two queries, a job that ends between them would leave a page that shows an unfinished
    import and has stopped polling.
    """
    return get_object_or_404(member.review.sources.select_related("job"), pk=source_id)


def get_comparable_sources(review: Review) -> QuerySet[Source]:
    """Return the imports that have records to screen, and those that could be restored."""
    sources = review.sources.filter(kind__in=list_screened_kinds(), imported__gt=0)
    sources = sources.exclude(kind=SourceKind.TYPED)  # they are no search, and keep growing
    return sources.exclude(state=SourceState.IMPORTING).defer("problems").order_by("pk")


def get_other_imports_of_file(source: Source) -> QuerySet[Source]:
    """Return the other active imports that were parsed from the same upload as `source`."""
    sources = source.review.sources.filter(file=source.file.name or "", state=SourceState.DONE)
    return sources.exclude(pk=source.pk).exclude(file="")


def get_screened_citations(source: Source) -> QuerySet[Citation]:
    """Return the citations of `source` whose duplicate group has a label that is not imported."""
    labels = source.review.labels.exclude(origin__in=FILE_ORIGINS)
    labelled = labels.values(group_id=build_canonical_id("citation"))
    return source.citations.alias(group_id=CANONICAL_ID).filter(group_id__in=labelled)


def count_screened_citations(source: Source) -> int:
    return get_screened_citations(source).count()


def has_unique_work(source: Source) -> bool:
    """Return whether removing `source` would take a labelled or edited record out of the review."""
    others = source.review.citations.filter_identified().exclude(source=source)
    other_group_ids = others.values(group_id=CANONICAL_ID)
    edits = FieldEdit.objects.filter(citation__review=source.review_id)
    is_edited = Q(group_id__in=edits.values(group_id=build_canonical_id("citation")))
    is_screened = Q(pk__in=get_screened_citations(source).values("pk"))
    citations = source.citations.alias(group_id=CANONICAL_ID).filter(is_screened | is_edited)
    return citations.exclude(group_id__in=other_group_ids).exists()
