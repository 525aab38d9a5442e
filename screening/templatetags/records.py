"""Lists the fields of a citation or a parsed record for display."""

from django import template

from citesift.bibliography.extra_fields import ExtraEntries, parse_extra_fields
from citesift.bibliography.formats.headers import COLUMN_FIELDS
from citesift.bibliography.record import Record
from citesift.bibliography.reference_types import REFERENCE_TYPES
from screening.models import Citation

register = template.Library()

DETAIL_FIELDS = (
    *("reference_type", "language", "publisher", "issn", "isbn", "pmcid"),
    *("accession_number", "registry_ids"),
)
PREVIEW_FIELDS = (
    *("authors", "year", "journal", "volume", "issue", "pages", "abstract", "doi", "pmid"),
    *("nct_id", "url", "keywords", "publication_types", *DETAIL_FIELDS, "notes", "id"),
    *("label", "reason", "full_text_label", "full_text_reason"),
)


def list_field_values(record: Citation | Record, names: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return the label and value of each of the fields `names` that is not empty."""
    values = {name: getattr(record, name) for name in names}
    if reference_type := REFERENCE_TYPES.get(record.reference_type):
        values["reference_type"] = reference_type.label
    return [(COLUMN_FIELDS[name], value) for name, value in values.items() if value]


@register.filter
def list_details(citation: Citation) -> list[tuple[str, str]]:
    return list_field_values(citation, DETAIL_FIELDS)


@register.filter
def list_preview_fields(record: Record) -> list[tuple[str, str]]:
    return list_field_values(record, PREVIEW_FIELDS)


@register.filter
def list_extra_fields(record: Citation | Record) -> ExtraEntries:
    return parse_extra_fields(record.extra_fields)
