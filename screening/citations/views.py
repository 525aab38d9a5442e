"""Serves the list of citations, its downloads, and the page of one citation."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from citesift.accounts.idempotency import make_idempotent
from citesift.bibliography.exports import EXPORTS
from screening.citations.downloads import RANKED_LIST, RIS_BY_DECISION
from screening.citations.forms import SelectionForm, clean_selection
from screening.citations.queries import RankedList
from screening.core.access import (
    is_card_request,
    redirect_back,
    render_review_page,
    require_membership,
)
from screening.core.member_rows import filter_own_votes
from screening.decisions.blinding import get_statuses
from screening.decisions.citation_status import get_label_history, list_stage_views
from screening.decisions.label_requests import save_label, save_note_on_error
from screening.exports.responses import send_export
from screening.imports.moves.queries import load_file_details
from screening.models import Citation, Membership, Origin, Outcome, Role, Stage
from screening.registries.stages import STAGES
from screening.tags.queries import list_visible_tags

PAGE_SIZE = 50


@require_membership()
def list_citations(request: HttpRequest, member: Membership) -> HttpResponse:
    form = SelectionForm(member.review, request.GET)
    selection = clean_selection(form)
    ranked_list = RankedList(member, selection)
    page = Paginator(ranked_list.ids, PAGE_SIZE).get_page(request.GET.get("page"))
    ids = list(page)
    citations, statuses = Citation.objects.in_bulk(ids), get_statuses(member, ids)
    votes = filter_own_votes(member).filter(citation__in=ids, stage=Stage.ABSTRACT)
    user_votes = {vote.citation_id: vote for vote in votes}
    outcomes = {key: Outcome(outcome) for key, (outcome, _) in statuses.items()}
    ranks = ranked_list.rank_index.get_ranks(ids)
    rows = [
        {
            "citation": citations[pk],
            "rank": ranks.get(pk, [None])[0],
            "abstract_status": outcomes.get((pk, Stage.ABSTRACT)),
            "full_text_status": outcomes.get((pk, Stage.FULL_TEXT)),
            "vote": user_votes.get(pk),
        }
        for pk in ids
    ]
    return render_review_page(
        request,
        member,
        "screening/citations/citations.html",
        form=form,
        page=page,
        rows=rows,
        stage=selection.stage,
        verdicts=STAGES[Stage.ABSTRACT].verdicts,
        exports=EXPORTS,
    )


@require_membership()
def export_citations(request: HttpRequest, member: Membership, suffix: str) -> HttpResponseBase:
    if suffix not in EXPORTS:
        raise Http404
    return send_export(request, member, RANKED_LIST, request.GET.dict() | {"suffix": suffix})


@require_membership()
def export_citations_by_decision(request: HttpRequest, member: Membership) -> HttpResponseBase:
    return send_export(request, member, RIS_BY_DECISION, request.GET.dict())


@require_membership()
def show_citation(request: HttpRequest, member: Membership, citation_id: int) -> HttpResponse:
    citation = get_object_or_404(member.review.citations.filter_identified(), pk=citation_id)
    if citation.duplicate_of:
        return redirect(citation.duplicate_of)
    copies = citation.copies.filter_identified().select_related("source").order_by("pk")
    history = get_label_history(member, citation)
    return render_review_page(
        request,
        member,
        "screening/citations/citation.html",
        citation=citation,
        stages=[(view, STAGES[view.stage].verdicts) for view in list_stage_views(member, citation)],
        copies=Paginator(copies, PAGE_SIZE).get_page(request.GET.get("page")),
        tags=list_visible_tags(member, citation.pk),
        file_details=load_file_details(member, citation),
        history=Paginator(history, PAGE_SIZE).get_page(request.GET.get("history_page")),
    )


@require_POST
@make_idempotent
@require_membership(Role.REVIEWER, while_recomputing=True)
def label_citation(request: HttpRequest, member: Membership) -> HttpResponse:
    with save_note_on_error(request, member, Origin.PICKED):
        save_label(request, member, Origin.PICKED)
    if is_card_request(request):
        return HttpResponse(status=204)
    messages.success(request, "Saved.")
    return redirect_back(request, member)
