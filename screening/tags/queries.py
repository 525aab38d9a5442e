"""Reads tags through a record's duplicate group, as far as a member may see them."""

from django.db.models import Q, QuerySet

from screening.decisions.blinding import build_copy_visibility_filter
from screening.decisions.histories import filter_copies
from screening.models import Membership
from screening.tags.models import CitationTag, Tag


def filter_visible_citation_tags(member: Membership) -> QuerySet[CitationTag]:
    is_visible = Q(user=member.user_id) | build_copy_visibility_filter(member)
    return CitationTag.objects.filter(is_visible, review=member.review_id)


def list_visible_tags(member: Membership, canonical_id: int) -> list[Tag]:
    assignments = filter_visible_citation_tags(member).filter(
        citation__in=filter_copies([canonical_id])
    )
    tags = Tag.objects.filter(pk__in=assignments.values("tag"))
    return sorted(tags, key=lambda tag: tag.name.casefold())
