"""Selects the edits of a record."""

from django.db.models import QuerySet

from screening.decisions.histories import filter_copies
from screening.models.edit import FieldEdit


def get_edit_history(canonical_id: int) -> QuerySet[FieldEdit]:
    """Return the edits of all copies in the group of `canonical_id`, the newest first."""
    edits = FieldEdit.objects.filter(citation__in=filter_copies([canonical_id]))
    return edits.select_related("editor").order_by("-pk")
