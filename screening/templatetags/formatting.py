"""Template filters for record text, verdicts and stages."""

from django import template
from django.utils.safestring import SafeString

from screening.decisions import highlighting
from screening.models import Membership, Verdict
from screening.registries.stages import STAGES

register = template.Library()
register.filter(highlighting.split_sections)


@register.filter
def highlight_terms(text: str, member: Membership) -> SafeString:
    return highlighting.highlight_terms(text, member.include_terms, member.exclude_terms)


@register.filter
def format_verdict(verdict: str) -> str:
    return Verdict(verdict).label


@register.filter
def format_stage(stage: str) -> str:
    return STAGES[stage].label


@register.filter
def split_list_items(text: str) -> list[str]:
    """Return the non-empty lines of `text` without their bullet characters."""
    return [item for line in text.splitlines() if (item := line.lstrip("•*–- \t").strip())]
