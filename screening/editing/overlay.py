"""Writes a duplicate group's edits into the columns of its canonical citation, and removes them."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from citesift.db.ids import inline_ids
from citesift.ml.ranking.inputs import RankerInput
from screening.models import Citation, Review
from screening.models.citation import build_canonical_id
from screening.models.edit import (
    FieldEdit,
    ReplacedValue,
    format_field_value,
    load_replaced_values,
    parse_field_value,
)

RANKED_FIELDS = frozenset(RankerInput._fields)
EditedValues = dict[int, dict[str, str]]  # by canonical id and field name


def write_edited_values(canonical_id: int, values: Mapping[str, str]) -> None:
    """Store `values` in the citation's columns, and keep what they held before any edit."""
    citation = Citation.objects.filter(pk=canonical_id)
    replaced_values = [
        ReplacedValue(citation_id=canonical_id, field_name=name, value=format_field_value(value))
        for name, value in citation.values(*values).get().items()
    ]
    ReplacedValue.objects.bulk_create(replaced_values, ignore_conflicts=True)
    citation.update(**{name: parse_field_value(name, text) for name, text in values.items()})


def load_edited_values(citation_ids: Collection[int]) -> EditedValues:
    """Return the latest edit of each field, for the groups that `citation_ids` make up."""
    edits = FieldEdit.objects.filter(citation__in=inline_ids(citation_ids)).order_by("pk")
    values_by_id: EditedValues = defaultdict(dict)
    for canonical_id, name, value in edits.values_list(
        build_canonical_id("citation"), "field_name", "new_value"
    ):
        values_by_id[canonical_id][name] = value
    return values_by_id


def remove_edited_values(canonical_ids: Collection[int]) -> None:
    for citation_id, values in load_replaced_values(citation__in=list(canonical_ids)).items():
        Citation.objects.filter(pk=citation_id).update(**values)
    ReplacedValue.objects.filter(citation__in=list(canonical_ids)).delete()


def select_ranked_values(values_by_id: EditedValues) -> dict[tuple[int, str], Any]:
    return {
        (citation_id, name): values[name]
        for citation_id, values in values_by_id.items()
        for name in RANKED_FIELDS.intersection(values)
    }


@contextmanager
def suspend_edits(review: Review, citation_ids: list[int]) -> Iterator[None]:
    """Restore the imported values while `citation_ids` are regrouped, then apply the edits again.

    So an edit never decides which copy is canonical, and no other copy inherits it as imported.
    """
    previous_values = load_edited_values(citation_ids)
    if not previous_values:
        yield
        return
    remove_edited_values(previous_values)
    yield
    current_values = load_edited_values(citation_ids)
    for canonical_id, values in current_values.items():
        write_edited_values(canonical_id, values)
    if select_ranked_values(previous_values) != select_ranked_values(current_values):
        review.text_version = uuid.uuid4()
        review.save(update_fields=["text_version"])
