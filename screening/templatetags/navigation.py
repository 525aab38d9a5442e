"""The tabs of a review's pages."""

from django import template
from django.urls import reverse

from screening.models import Membership, Role
from screening.registries.pages import TABS

register = template.Library()


@register.simple_tag
def list_tabs(member: Membership, path: str) -> list[tuple[str, str, bool]]:
    """Return the label and URL of each tab that `member` may open, and whether `path` is in it."""
    review_url, tabs = member.review.get_absolute_url(), []
    for tab in TABS:
        if member.has_role(Role(tab.minimum_role)):
            url = reverse(tab.url_name, args=[member.review_id, *tab.url_arguments])
            is_current = path == url if url == review_url else path.startswith(url)
            is_related = bool(tab.other_path) and tab.other_path in path
            tabs.append((tab.label, url, is_current or is_related))
    return tabs
