"""The screening page."""

from copy import copy
from dataclasses import replace
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from citesift.db.operations import combine_transactions
from screening.core.access import (
    is_card_request,
    parse_id_parameter,
    redirect_back,
    render_review_page,
    require_membership,
)
from screening.core.exceptions import ActionError
from screening.decisions.assignment import assign_next_id
from screening.decisions.conflicts import filter_conflicts
from screening.decisions.forms import TermsForm
from screening.decisions.label_requests import save_label, save_note_on_error
from screening.decisions.member_settings import change_highlight_terms
from screening.decisions.queue import QueueOptions
from screening.decisions.screening_page import (
    find_own_vote,
    get_card_counts,
    get_last_vote,
    load_citation_and_draft,
)
from screening.models import Membership, Origin, Role
from screening.registries.stages import STAGES


@require_membership(Role.REVIEWER, while_recomputing=True)
def screen_citations(request: HttpRequest, member: Membership, stage: str) -> HttpResponse:
    if stage not in STAGES:
        raise Http404
    options = QueueOptions(
        after_id=parse_id_parameter(request, "after"), second_votes="second-votes" in request.GET
    )
    if request.method == "POST":
        with save_note_on_error(request, member, Origin.SERVED), combine_transactions():
            saved = save_label(request, member, Origin.SERVED)
            if "verdict" not in saved and is_card_request(request):
                return HttpResponse(status=204)  # a note or a reason: the card stays
            if saved["is_undo"]:
                options = replace(options, undone_id=saved["canonical_id"])
            citation_id = assign_next_id(member=member, stage=stage, options=options)
        if not is_card_request(request):
            return redirect(request.get_full_path())
    else:
        citation_id = assign_next_id(member=member, stage=stage, options=options)

    context = build_card_context(member, stage, citation_id)
    context["second_votes"] = options.second_votes
    if options.undone_id:  # a remaining vote is the earlier one, which the undo has restored
        vote = find_own_vote(member, stage, options.undone_id)
        context["restored"] = vote if vote and vote.verdict else None
    if is_card_request(request):
        return render_review_page(
            request, member, "screening/decisions/screen_card.html", **context
        )
    terms = TermsForm(instance=member)
    return render_review_page(
        request, member, "screening/decisions/screen.html", terms=terms, **context
    )


def build_card_context(member: Membership, stage: str, citation_id: int | None) -> dict[str, Any]:
    citation, draft = None, None
    if citation_id:
        citation, draft = load_citation_and_draft(member, stage, citation_id)
    pilot_vote_count = citation.pilot_vote_count if citation else None
    required_count = member.review.get_required_vote_count(stage, pilot_vote_count)
    context: dict[str, Any] = {
        # The settled count would tell a voter whether the colleague's vote was the same.
        "hides_outcomes": member.review.is_blinded and required_count > 1,
        "stage": stage,
        "citation": citation,
        "verdicts": STAGES[stage].verdicts,
        **get_card_counts(member, stage),
        "last": get_last_vote(member, stage),
    }
    if citation:
        context["draft"] = draft
    else:
        context["conflicts"] = filter_conflicts(member).count()
    return context


@require_POST
@require_membership(Role.REVIEWER, while_recomputing=True)
def update_terms(request: HttpRequest, member: Membership) -> HttpResponse:
    form = TermsForm(request.POST, instance=copy(member))
    if not form.is_valid():
        raise ActionError("Each list of terms can have up to 5,000 characters.")
    change_highlight_terms(member=member, fields=form.get_changes(), base=form.get_base_values())
    return redirect_back(request, member)
