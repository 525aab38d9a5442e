"""The history of corrections to citations, and the imported values that they replace.

A canonical citation's columns hold the corrected values, so that every reader sees them.
"""

from django.db import models
from django.utils import timezone

from citesift.accounts.models import User
from screening.models.citation import Citation

# By the name of Citation's field. The tables below store these names.
EDITABLE_FIELD_LABELS = {
    "title": "Title",
    "abstract": "Abstract",
    "authors": "Authors",
    "reference_type": "Reference type",
    "year": "Year",
    "journal": "Journal or source",
    "volume": "Volume",
    "issue": "Issue",
    "pages": "Pages",
    "publisher": "Publisher or institution",
    "language": "Language",
    "doi": "DOI",
    "pmid": "PMID",
    "pmcid": "PMCID",
    "nct_id": "NCT number",
    "registry_ids": "Registry numbers",
    "accession_number": "Accession number",
    "issn": "ISSN",
    "isbn": "ISBN",
    "url": "Web address",
    "keywords": "Keywords",
    "publication_types": "Publication types",
}


def list_field_choices() -> list[tuple[str, str]]:
    return list(EDITABLE_FIELD_LABELS.items())


def format_field_value(value: str | int | None) -> str:
    """Return a column's `value` as the text that these tables store."""
    return "" if value is None else str(value)


def parse_field_value(field_name: str, text: str) -> str | int | None:
    """Invert `format_field_value`."""
    if field_name != "year":
        return text
    return int(text) if text.isdecimal() and len(text) < 10 else None


class FieldEdit(models.Model):
    """One correction, on the copy that it was made for. The group's latest of a field applies."""

    citation = models.ForeignKey(Citation, models.CASCADE, related_name="+")
    editor = models.ForeignKey(User, models.PROTECT, related_name="+")
    field_name = models.CharField(max_length=30, choices=list_field_choices)
    old_value = models.TextField(blank=True)
    new_value = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.field_name} of {self.citation_id}"


class ReplacedValue(models.Model):
    """What a canonical citation's column would hold without the edits of its group."""

    citation = models.ForeignKey(Citation, models.CASCADE, related_name="+", db_index=False)
    field_name = models.CharField(max_length=30, choices=list_field_choices)
    value = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["citation", "field_name"], name="one_replaced_value")
        ]

    def __str__(self) -> str:
        return f"{self.field_name} of {self.citation_id}"


def load_replaced_values(**filters: object) -> dict[int, dict[str, str | int | None]]:
    """Return the ReplacedValue rows that match `filters`, by citation id and field name."""
    values_by_id: dict[int, dict[str, str | int | None]] = {}
    rows = ReplacedValue.objects.filter(**filters).values_list("citation", "field_name", "value")
    for citation_id, field_name, value in rows:
        values_by_id.setdefault(citation_id, {})[field_name] = parse_field_value(field_name, value)
    return values_by_id
