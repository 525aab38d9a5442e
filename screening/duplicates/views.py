"""Serves the pages that compare candidate pairs, list merged copies and flag a duplicate."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from citesift.accounts.idempotency import make_idempotent
from citesift.jobs.models import ACTIVE_STATES
from screening.core.access import (
    is_card_request,
    parse_id_parameter,
    redirect_back,
    render_review_page,
    require_membership,
)
from screening.core.exceptions import ActionError
from screening.decisions.citation_status import list_stage_views
from screening.duplicates import actions
from screening.duplicates.diff import highlight_differences
from screening.duplicates.forms import PairForm
from screening.duplicates.queries import (
    find_similar_citations,
    get_duplicate_search_job,
    get_last_choice,
    get_merged_copies,
    get_undecided_pairs,
)
from screening.models import Citation, Membership, Role, SourceState
from screening.registries.source_types import list_screened_kinds

COMPARED_FIELD_LABELS = {
    "title": "Title",
    "authors": "Authors",
    "year": "Year",
    "journal": "Journal",
    "volume": "Volume",
    "issue": "Issue",
    "pages": "Pages",
    "doi": "DOI",
    "pmid": "PMID",
    "nct_id": "NCT number",
    "publication_types": "Type",
    "source": "Import",
    "abstract": "Abstract",
}


def parse_pair_ids(request: HttpRequest) -> dict[str, Any]:
    form = PairForm(request.POST)
    if not form.is_valid():
        raise ActionError("Choose two records.")
    return form.cleaned_data


def build_comparison_rows(*pair: Citation) -> list[tuple[str, ...]]:
    """Return the label and both highlighted values of each field that either citation has."""
    texts = {
        label: [str(getattr(citation, field) or "") for citation in pair]
        for field, label in COMPARED_FIELD_LABELS.items()
    }
    return [
        (label, *highlight_differences(*values)) for label, values in texts.items() if any(values)
    ]


@require_membership(Role.REVIEWER)
def resolve_duplicate_pairs(request: HttpRequest, member: Membership) -> HttpResponse:
    undone_ids: list[int] = []
    if request.method == "POST":
        pair, choice = parse_pair_ids(request), request.POST.get("choice")
        actions_by_choice: dict[str, Callable[..., None]] = {
            "merge": partial(actions.merge_citations, expects_undecided=True),
            "apart": actions.mark_pair_distinct,
            "undo": partial(
                actions.undo_pair_choice, base_state=request.POST.get("base_state", "")
            ),
        }
        if choice not in actions_by_choice:
            raise ActionError("Say whether these are one record or two.")
        actions_by_choice[choice](member=member, **pair)
        if not is_card_request(request):
            return redirect("screening:duplicates", member.review_id)
        undone_ids = list(pair.values()) if choice == "undo" else []

    # Queried in pipeline order (import, search, pairs), so that a job that ends meanwhile is seen.
    is_importing = member.review.sources.filter(
        state=SourceState.IMPORTING, job__state__in=ACTIVE_STATES, kind__in=list_screened_kinds()
    ).exists()
    search_job = get_duplicate_search_job(member.review)
    pairs = get_undecided_pairs(member.review)
    context: dict[str, object] = {
        "remaining_count": pairs.count(),
        "last": get_last_choice(member),
        "is_importing": is_importing,
        "search_job": search_job,
    }
    if (
        next_pair := pairs.filter(first__in=undone_ids, second__in=undone_ids).first()
        or pairs.filter(pk__gt=parse_id_parameter(request, "after")).first()
        or pairs.first()
    ):
        first, second = (
            Citation.objects.get(pk=citation.canonical_id)
            for citation in (next_pair.first, next_pair.second)
        )
        context |= {
            "pair": next_pair,
            "rows": build_comparison_rows(first, second),
            "stage_views": [list_stage_views(member, copy) for copy in (first, second)],
        }
    template = "duplicates_card" if is_card_request(request) else "duplicates"
    return render_review_page(request, member, f"screening/duplicates/{template}.html", **context)


@require_membership()
def list_merged_copies(request: HttpRequest, member: Membership) -> HttpResponse:
    page = Paginator(get_merged_copies(member.review), 50).get_page(request.GET.get("page"))
    return render_review_page(request, member, "screening/duplicates/merged.html", page=page)


@make_idempotent
@require_membership(Role.REVIEWER)
def flag_duplicate(request: HttpRequest, member: Membership, citation_id: int) -> HttpResponse:
    citation = get_object_or_404(member.review.citations.filter_identified(), pk=citation_id)
    stage = request.GET.get("stage", "")
    if request.method == "POST":
        actions.merge_citations(member=member, **parse_pair_ids(request))
        messages.success(request, "Merged, with every decision on both.")
        if stage in ("abstract", "full-text"):
            return redirect("screening:screen", member.review_id, stage)
        return redirect(citation)
    search = request.GET.get("search", "")[:300]
    context = {"citation": citation, "search": search, "stage": stage}
    return render_review_page(
        request,
        member,
        "screening/duplicates/flag.html",
        similar_citations=find_similar_citations(citation, search),
        **context,
    )


@require_POST
@make_idempotent
@require_membership(Role.REVIEWER)
def unmerge_citation(request: HttpRequest, member: Membership, citation_id: int) -> HttpResponse:
    actions.unmerge_citation(member=member, citation_id=citation_id)
    messages.success(request, "They are separate records again, each with its own decisions.")
    return redirect_back(request, member)
