"""Creates and deletes tags. Call these functions under the review's lock."""

from collections.abc import Iterable

from django.db.models import QuerySet

from citesift.db.operations import delete_rows
from screening.models import Review
from screening.models.reasons import normalize_name
from screening.tags.models import MAX_TAG_LENGTH, CitationTag, Tag


def get_or_create_tag_ids(review: Review, names: Iterable[str]) -> dict[str, int]:
    """Map each of `names` to a tag's id. Names that differ only in case share a tag."""
    stored_tags = Tag.objects.filter(review=review).values_list("name", "pk")
    id_by_key = {normalize_name(name): pk for name, pk in stored_tags}
    id_by_name = {}
    for name in names:
        stored_name = name[:MAX_TAG_LENGTH].strip()
        if (key := normalize_name(stored_name)) not in id_by_key:
            id_by_key[key] = Tag.objects.create(review=review, name=stored_name).pk
        id_by_name[name] = id_by_key[key]
    return id_by_name


def delete_citation_tags(assignments: QuerySet[CitationTag]) -> None:
    """Delete `assignments`, and each of their tags that no other citation has."""
    if tag_ids := set(assignments.values_list("tag", flat=True)):
        delete_rows(assignments)
        used_tags = CitationTag.objects.filter(tag__in=tag_ids).values("tag")
        delete_rows(Tag.objects.filter(pk__in=tag_ids).exclude(pk__in=used_tags))
