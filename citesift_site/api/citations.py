"""Reading and editing a record, and typing one in."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from citesift_site.api.reviews import BoundedPagination, authorize_member
from screening.editing import actions
from screening.editing.queries import get_edit_history
from screening.editing.values import hash_value
from screening.models import Citation, Membership, Role
from screening.models.edit import EDITABLE_FIELD_LABELS, FieldEdit

router = Router(tags=["citations"])

FieldValues = dict[str, str | int | None]
FIELD_NAMES = f"By field name: {', '.join(EDITABLE_FIELD_LABELS)}"


class RecordOut(Schema):
    id: int = Field(description="Of the copy that stands for the record")
    fields: FieldValues = Field(description=FIELD_NAMES)


class RecordIn(Schema):
    fields: FieldValues = Field(description=f"{FIELD_NAMES}. Only the title is required")
    method: actions.DiscoveryMethod = Field(description="How it was found, for PRISMA")


class EditIn(Schema):
    fields: FieldValues = Field(description='The fields to change. "" or null empties one')
    base: FieldValues = Field(
        {}, description="The values that you saw. If one has changed since, nothing is saved"
    )


class EditOut(Schema):
    id: int
    citation_id: int = Field(description="The copy on which it was made")
    editor: str = Field(alias="editor.username")
    field_name: str
    old_value: str
    new_value: str
    created_at: datetime


def serialize_record(citation: Citation) -> dict[str, Any]:
    fields = {name: getattr(citation, name) for name in EDITABLE_FIELD_LABELS}
    return {"id": citation.pk, "fields": fields}


def get_canonical_or_404(member: Membership, citation_id: int) -> Citation:
    citation = get_object_or_404(member.review.citations.filter_identified(), pk=citation_id)
    return citation.duplicate_of or citation


@router.post("/{int:review_id}/citations", response={201: RecordOut})
def add_citation(request: HttpRequest, review_id: int, record: RecordIn) -> Status[dict[str, Any]]:
    """Type in a record that no search found."""
    member = authorize_member(request, review_id, Role.REVIEWER)
    citation = actions.add_typed_citation(member=member, values=record.fields, method=record.method)
    return Status(201, serialize_record(citation))


@router.get("/{int:review_id}/citations/{int:citation_id}", response=RecordOut)
def get_citation(request: HttpRequest, review_id: int, citation_id: int) -> dict[str, Any]:
    return serialize_record(get_canonical_or_404(authorize_member(request, review_id), citation_id))


@router.post("/{int:review_id}/citations/{int:citation_id}/edits", response=RecordOut)
def edit_citation(
    request: HttpRequest, review_id: int, citation_id: int, edit: EditIn
) -> dict[str, Any]:
    citation = actions.edit_citation(
        member=authorize_member(request, review_id, Role.REVIEWER),
        citation_id=citation_id,
        values=edit.fields,
        base_digests={name: hash_value(name, value) for name, value in edit.base.items()},
    )
    return serialize_record(citation)


@router.get("/{int:review_id}/citations/{int:citation_id}/edits", response=list[EditOut])
@paginate(BoundedPagination)
def list_edits(request: HttpRequest, review_id: int, citation_id: int) -> QuerySet[FieldEdit]:
    """The edits of the record and its merged copies, oldest first."""
    citation = get_canonical_or_404(authorize_member(request, review_id), citation_id)
    return get_edit_history(citation.pk).reverse()
