"""Serves the page that previews and starts a move, and the action that undoes one."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from citesift.accounts.idempotency import make_idempotent
from screening.core.access import render_review_page, require_membership
from screening.core.exceptions import ActionError, StaleStateError
from screening.decisions.blinding import list_waiting_outcomes
from screening.imports.moves import actions
from screening.imports.moves.forms import MoveForm
from screening.imports.moves.preview import UNREAD, MovePreview
from screening.imports.moves.summary import load_summary
from screening.imports.queries import get_source_or_404
from screening.models import Membership, Outcome, Role
from screening.registries.stages import STAGES

STATUS_LABELS = {**dict(Outcome.choices), UNREAD: "Not screened"}


@make_idempotent
@require_membership(Role.OWNER)
def move_in(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    """Show the preview. A POST starts the move only if its choices are those last previewed."""
    source = get_source_or_404(member, source_id)
    if source.move:
        messages.info(request, "This import has been moved in already.")
        return redirect(source)
    summary = load_summary(source)
    form = MoveForm(source, summary, request.POST if request.method == "POST" else None)
    preview, is_confirmed = None, "confirmed" in request.POST
    try:
        if form.is_valid():
            choices = form.build_choices()
            if is_confirmed and request.POST.get("previewed") == form.compute_digest():
                actions.move_in(member=member, source=source, choices=choices)
                return redirect(source)
            preview = actions.preview_move(member=member, source=source, choices=choices)
    except StaleStateError:
        raise
    except ActionError as error:
        form.add_error(None, str(error))
    return render_review_page(
        request,
        member,
        "screening/imports/move.html",
        source=source,
        summary=summary,
        form=form,
        preview=preview,
        tables=preview and build_tables(preview),
        digest=preview and form.compute_digest(),
        has_new_choices=is_confirmed,
        hides_conflicts=Outcome.CONFLICT in list_waiting_outcomes(member),
        has_final_single_votes=preview
        and len(summary.voters) > 1
        and member.review.get_required_vote_count(form.cleaned_data["stage"]) == 1,
    )


def build_tables(preview: MovePreview) -> list[tuple[str, list[tuple[str, int, int]]]]:
    """Return each stage's label with its non-empty rows: status, count now and count afterwards."""
    tables = []
    for stage in STAGES.values():
        rows = [
            (label, preview.before[stage.name, status], preview.after[stage.name, status])
            for status, label in STATUS_LABELS.items()
        ]
        if rows := [row for row in rows if any(row[1:])]:
            tables.append((stage.label, rows))
    return tables


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def undo_move(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    source = get_source_or_404(member, source_id)
    actions.undo_move(member=member, source=source, base=request.POST.get("base", ""))
    return redirect(source)


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def set_same_search(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    source, same_search = get_source_or_404(member, source_id), request.POST.get("same_search")
    actions.set_same_search(member=member, source=source, same_search=same_search == "true")
    messages.success(request, "Saved.")
    return redirect(source)
