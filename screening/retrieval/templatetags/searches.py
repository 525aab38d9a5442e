"""Tags and filters for the partial templates that the import pages include."""

from datetime import date

from django import template
from django.utils.dateparse import parse_date

from screening.models import Citation, Source, SourceKind
from screening.ranking.queries import get_ranking_status
from screening.retrieval.queries import list_stored_searches
from screening.retrieval.stored_fields import (
    load_search_details,
    load_search_options,
    load_training_config,
    load_training_details,
)

register = template.Library()
register.simple_tag(list_stored_searches)
register.simple_tag(get_ranking_status)
register.simple_tag(load_search_details)
register.simple_tag(load_search_options)
register.simple_tag(load_training_config)
register.simple_tag(load_training_details)


@register.filter
def get_search_date(source: Source) -> date | None:
    return parse_date(load_search_details(source).searched_on)


@register.filter
def is_reconciled(source: Source) -> bool:
    """Return whether `source` listed all hits. Release 0.1.0 narrowed a PubMed update by date."""
    details = load_search_details(source)
    is_narrowed = details.query not in ("", source.query)
    is_registry = source.kind == SourceKind.REGISTRY
    return not is_narrowed and (is_registry or details.known_count is not None)


@register.simple_tag
def find_search_gaps(source: Source) -> dict[str, list[Citation]]:
    """Return the positives that the search misses, and those that have no record in PubMed."""
    positives = source.citations.filter(file_label="include").defer("abstract").order_by("pk")
    missed_pmids = set(load_training_details(source).missed_pmids)
    return {
        "missed": [citation for citation in positives if citation.pmid in missed_pmids],
        "unchecked": [citation for citation in positives if not citation.pmid],
    }
