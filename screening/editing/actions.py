"""Corrects the fields of a record, and adds a typed record."""

from collections.abc import Iterable, Mapping

from django.db import transaction
from django.db.models import F, TextChoices
from django.utils.text import get_text_list

from citesift.bibliography.readers import MAX_RECORDS
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError, StaleStateError
from screening.core.locks import authorize_and_lock_review
from screening.core.quota import check_quota
from screening.duplicates.actions import request_duplicate_search
from screening.editing.overlay import RANKED_FIELDS, write_edited_values
from screening.editing.queries import get_edit_history
from screening.editing.values import clean_values, hash_value
from screening.models import Citation, Membership, Review, Role, Source, SourceKind, SourceState
from screening.models.edit import (
    EDITABLE_FIELD_LABELS,
    FieldEdit,
    format_field_value,
    parse_field_value,
)
from screening.ranking.actions import refresh_pool

# A change to these alone cannot reveal a duplicate.
UNCOMPARED_FIELDS = {
    *("keywords", "language", "publisher", "issn", "isbn", "pmcid", "accession_number")
}


class DiscoveryMethod(TextChoices):
    """How a typed record was found. The label names it among PRISMA's other methods."""

    CITATIONS = "citations", "Citation searching"
    WEBSITES = "websites", "Websites"
    ORGANISATIONS = "organisations", "Organisations"
    EXPERTS = "experts", "Contact with authors or experts"
    HAND_SEARCH = "hand-search", "Hand searching"
    OTHER = "other", "Other sources"


class EditConflictError(StaleStateError):
    def __init__(self, field_names: list[str]) -> None:
        super().__init__(
            f"Nothing was saved, because this record has been changed meanwhile: "
            f"{format_field_names(field_names)}."
        )
        self.field_names = field_names


def format_field_names(field_names: list[str]) -> str:
    return get_text_list([f"“{EDITABLE_FIELD_LABELS[name]}”" for name in field_names], "and")


@transaction.atomic
def edit_citation(
    *,
    member: Membership,
    citation_id: int,
    values: Mapping[str, str | int | None],
    base_digests: Mapping[str, str] | None = None,
) -> Citation:
    """Set the fields in `values` for the record of `citation_id`, and return its canonical copy.

    `base_digests` has the `hash_value` of what the editor saw. Raises EditConflictError if a field
    that is to change no longer has that value.
    """
    review = authorize_and_lock_review(member, Role.REVIEWER)
    copy = review.citations.filter(pk=citation_id).only("duplicate_of").first()
    canonical = copy and review.citations.filter_pool().filter(pk=copy.canonical_id).first()
    if not canonical:
        raise StaleStateError("This record is not in the review. Its import may have been removed.")
    new_values = clean_edited_values(canonical, values)
    old_values = {name: format_field_value(getattr(canonical, name)) for name in new_values}
    changes = {name: value for name, value in new_values.items() if value != old_values[name]}
    if conflicting_names := [
        name
        for name, digest in (base_digests or {}).items()
        if name in changes and digest != hash_value(name, old_values[name])
    ]:
        raise EditConflictError(conflicting_names)
    if not changes:
        return canonical

    reserve_storage(
        review, canonical.source_id, [*changes.values(), *(old_values[name] for name in changes)]
    )
    FieldEdit.objects.bulk_create(
        FieldEdit(
            citation_id=citation_id,
            editor=member.user,
            field_name=name,
            old_value=old_values[name],
            new_value=value,
        )
        for name, value in changes.items()
    )
    write_edited_values(canonical.pk, changes)
    descriptions = [describe_change(name, old_values[name], changes[name]) for name in changes]
    record_audit_event(
        review, member.user, "edit", f"Edited the record: {'; '.join(descriptions)}.", canonical.pk
    )
    if not RANKED_FIELDS.isdisjoint(changes):
        refresh_pool(review, texts_changed=True)
    if changes.keys() - UNCOMPARED_FIELDS:
        request_duplicate_search(review)
    canonical.refresh_from_db()
    return canonical


def clean_edited_values(
    canonical: Citation, values: Mapping[str, str | int | None]
) -> dict[str, str]:
    """Validate `values`. An earlier value is accepted as it was, since imports can be invalid."""
    earlier_values = get_edit_history(canonical.pk).values_list("field_name", "old_value")
    restored_values = {
        name: old_value
        for name, old_value in earlier_values
        if name in values and hash_value(name, old_value) == hash_value(name, values[name])
    }
    typed_values = {name: value for name, value in values.items() if name not in restored_values}
    return clean_values(typed_values) | restored_values


def reserve_storage(review: Review, source_id: int, texts: Iterable[str]) -> None:
    """Add the size of `texts` to the import `source_id`, or raise QuotaError."""
    byte_count = sum(len(text.encode()) for text in texts)
    check_quota(review, byte_count, "The text")
    review.sources.filter(pk=source_id).update(text_bytes=F("text_bytes") + byte_count)


def describe_change(field_name: str, old_value: str, new_value: str) -> str:
    """Describe an edit for the audit trail. Long values are only in the record's history."""
    label = EDITABLE_FIELD_LABELS[field_name]
    if max(len(old_value), len(new_value)) > 300:
        return f"{label} {'removed' if not new_value else 'changed' if old_value else 'added'}"
    if old_value and new_value:
        return f"{label} changed from “{old_value}” to “{new_value}”"
    return f"{label} “{new_value}” added" if new_value else f"{label} “{old_value}” removed"


@transaction.atomic
def add_typed_citation(
    *, member: Membership, values: Mapping[str, str | int | None], method: DiscoveryMethod
) -> Citation:
    """Add a record to the pool. Unlike an import, it neither restarts nor lifts a stop."""
    review = authorize_and_lock_review(member, Role.REVIEWER)
    cleaned_values = clean_values({"title": "", **values})
    if review.citations.filter_imported().count() >= MAX_RECORDS:
        raise ActionError(f"A review holds at most {MAX_RECORDS:,} citations.")
    source = get_or_create_typed_source(member, method)
    reserve_storage(review, source.pk, cleaned_values.values())
    citation = review.citations.create(
        source=source,
        **{name: parse_field_value(name, text) for name, text in cleaned_values.items()},
    )
    source.imported += 1
    source.without_abstract += not citation.abstract
    source.save(update_fields=["imported", "without_abstract"])
    text = f"Typed in a record. How it was found: {method.label.lower()}."
    record_audit_event(review, member.user, "edit", text, citation.pk)
    refresh_pool(review, texts_changed=True)
    request_duplicate_search(review)
    return citation


def get_or_create_typed_source(member: Membership, method: DiscoveryMethod) -> Source:
    """Return an import for `method` that no owner has renamed, removed or given decisions."""
    attributes = {
        "kind": SourceKind.TYPED.value,
        "state": SourceState.DONE,
        "database": method.label,
        "is_register": False,
        "decisions": "",
    }
    sources = member.review.sources
    return sources.filter(**attributes).first() or sources.create(
        name=f"Typed in: {method.label.lower()}", added_by=member.user, **attributes
    )
