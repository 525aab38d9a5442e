"""Serves the pages that edit a record, list its edits, and add a typed record."""

from http import HTTPStatus

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.text import Truncator

from citesift.accounts.idempotency import make_idempotent
from screening.core.access import render_review_page, require_membership
from screening.core.exceptions import ActionError
from screening.duplicates.diff import highlight_differences
from screening.editing import actions
from screening.editing.forms import EditRecordForm, NewRecordForm, parse_changes
from screening.editing.queries import get_edit_history
from screening.editing.values import InvalidFieldsError, hash_value
from screening.models import Citation, Membership, Role
from screening.models.edit import EDITABLE_FIELD_LABELS, format_field_value
from screening.registries.stages import STAGES

PAGE_SIZE = 25


def get_canonical_or_404(member: Membership, citation_id: int) -> Citation:
    """Records of a removed import are included, so that an open form can be shown again."""
    citation = get_object_or_404(member.review.citations, pk=citation_id)
    return citation.duplicate_of or citation


def get_return_url(request: HttpRequest, citation: Citation) -> str:
    """Return the screening page that the parameter `stage` names, or else the record's page."""
    stage = request.GET.get("stage")
    if stage in STAGES:
        return reverse("screening:screen", args=[citation.review_id, stage])
    return citation.get_absolute_url()


def describe_conflict(citation: Citation, field_name: str) -> str:
    value = Truncator(format_field_value(getattr(citation, field_name))).chars(5000)
    state = f"is now “{value}”" if value else "is now empty"
    return f"This field {state}. Save again to replace that with yours."


@make_idempotent
@require_membership(Role.REVIEWER, while_recomputing=True)
def edit_citation(request: HttpRequest, member: Membership, citation_id: int) -> HttpResponse:
    changes, base_digests = parse_changes(request.POST)
    error = None
    if request.method == "POST":
        try:
            citation = actions.edit_citation(
                member=member, citation_id=citation_id, values=changes, base_digests=base_digests
            )
        except ActionError as action_error:
            error = action_error
        else:
            messages.success(request, "The record is saved." if changes else "Nothing was changed.")
            return redirect(get_return_url(request, citation))

    citation = get_canonical_or_404(member, citation_id)
    if not error and citation.pk != citation_id:
        arguments = [member.review_id, citation.pk]
        return redirect(reverse("screening:edit_citation", args=arguments, query=request.GET))
    conflicting_names = error.field_names if isinstance(error, actions.EditConflictError) else []
    for name in conflicting_names:
        del base_digests[name]  # the page now shows the current value, so it is the new base
    form = EditRecordForm(citation, changes, base_digests)
    form.add_field_errors({name: describe_conflict(citation, name) for name in conflicting_names})
    response = render_review_page(
        request,
        member,
        "screening/editing/edit.html",
        citation=citation,
        form=add_action_error(form, error) if error else form,
        return_url=get_return_url(request, citation),
    )
    response.status_code = HTTPStatus.CONFLICT if conflicting_names else HTTPStatus.OK
    return response


def add_action_error(
    form: EditRecordForm | NewRecordForm, error: ActionError
) -> EditRecordForm | NewRecordForm:
    if isinstance(error, InvalidFieldsError):
        form.add_field_errors(error.errors)
        form.add_error(None, "Nothing was saved. Correct the marked fields.")
    else:
        form.add_error(None, str(error))
    return form


@require_membership()
def list_edits(request: HttpRequest, member: Membership, citation_id: int) -> HttpResponse:
    citation = get_canonical_or_404(member, citation_id)
    page = Paginator(get_edit_history(citation.pk), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [
        {
            "edit": edit,
            "marked_values": highlight_differences(edit.old_value, edit.new_value),
            "base_digest": hash_value(edit.field_name, edit.new_value),
            "is_current": edit.new_value == format_field_value(getattr(citation, edit.field_name)),
        }
        for edit in page
    ]
    return render_review_page(
        request, member, "screening/editing/history.html", citation=citation, page=page, rows=rows
    )


@make_idempotent
@require_membership(Role.REVIEWER, while_recomputing=True)
def add_citation(request: HttpRequest, member: Membership) -> HttpResponse:
    form = NewRecordForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            citation = actions.add_typed_citation(
                member=member,
                values={name: form.cleaned_data[name] for name in EDITABLE_FIELD_LABELS},
                method=actions.DiscoveryMethod(form.cleaned_data["method"]),
            )
        except ActionError as error:
            add_action_error(form, error)
        else:
            messages.success(request, "The record is added. You can vote on it here.")
            return redirect(citation)
    return render_review_page(request, member, "screening/editing/add.html", form=form)
