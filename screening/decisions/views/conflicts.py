"""The Conflicts page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from screening.core.access import (
    is_card_request,
    parse_id_parameter,
    render_review_page,
    require_membership,
)
from screening.decisions.citation_status import list_adjudicator_entries, list_visible_votes
from screening.decisions.conflicts import (
    filter_conflicts,
    filter_disputes,
    find_last_adjudicated,
    load_adjudication,
)
from screening.decisions.label_requests import save_label, save_note_on_error
from screening.decisions.member_settings import enable_adjudicator
from screening.models import Decision, Membership, Origin, Role
from screening.registries.stages import STAGES


@require_membership(Role.REVIEWER)
def adjudicate_conflicts(request: HttpRequest, member: Membership) -> HttpResponse:
    queue, selected = filter_conflicts(member), None
    if request.method == "POST":
        with save_note_on_error(request, member, Origin.ADJUDICATED):
            saved = save_label(request, member, Origin.ADJUDICATED)
        if not is_card_request(request):
            return redirect("screening:conflicts", member.review_id)
        if "verdict" not in saved:
            return HttpResponse(status=204)  # a note or a reason: the card stays
        if saved["is_undo"]:  # in conflict again, or back at the earlier adjudication
            disputes = filter_disputes(member).filter(stage=saved["stage"])
            selected = disputes.filter(citation=saved["canonical_id"]).first()
    elif requested_id := parse_id_parameter(request, "citation"):
        disputes = filter_disputes(member).filter(stage=request.GET.get("stage", ""))
        selected = disputes.filter(citation=requested_id).first()
    later_conflicts = queue.filter(citation__gt=parse_id_parameter(request, "after"))

    context = {"conflict_count": queue.count(), "last": build_undo_context(member)}
    if conflict := selected or later_conflicts.first() or queue.first():
        context |= build_card_context(member, conflict)
    template = "conflicts_card" if is_card_request(request) else "conflicts"
    return render_review_page(request, member, f"screening/decisions/{template}.html", **context)


def build_card_context(member: Membership, conflict: Decision) -> dict[str, Any]:
    # Read before the votes, so that a vote cast in between makes the card stale.
    adjudication = load_adjudication(member, conflict)
    return {
        "conflict": conflict,
        "citation": conflict.citation,
        "stage": conflict.stage,
        "verdicts": STAGES[conflict.stage].verdicts,
        "draft": adjudication,
        "votes": list_visible_votes(member, conflict.citation_id, conflict.stage),
        "adjudications": list_adjudicator_entries(member, conflict.citation_id, conflict.stage),
    }


def build_undo_context(member: Membership) -> dict[str, Any] | None:
    if not (last := find_last_adjudicated(member)):
        return None
    decision, adjudication = last
    return {
        "citation_id": decision.citation_id,
        "stage": decision.stage,
        "verdict": decision.outcome,
        "reason": adjudication.reason,
        "voted_at": adjudication.voted_at,
        "title": decision.citation.title,
    }


@require_POST
@require_membership(Role.REVIEWER)
def show_all_conflicts(request: HttpRequest, member: Membership) -> HttpResponse:
    enable_adjudicator(member=member)
    return redirect("screening:conflicts", member.review_id)
