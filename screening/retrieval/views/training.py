"""Pages that build, preview and download a training set."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from citesift.accounts.idempotency import make_idempotent
from citesift.clients.connection import ApiClient
from citesift.clients.training_set import count_candidates
from screening.core.access import render_review_page, require_membership
from screening.exports.responses import send_export
from screening.models import Membership, Role, SourceKind
from screening.retrieval.actions.training import build_training_set
from screening.retrieval.downloads import TRAINING_SET
from screening.retrieval.forms import TrainingConfigForm, TrainingForm
from screening.retrieval.queries import get_finished_sources, get_training_set
from screening.retrieval.views.imports import get_post_data, query_service


@make_idempotent
@require_membership(Role.OWNER)
def create_training_set(request: HttpRequest, member: Membership) -> HttpResponse:
    review = member.review
    searches = get_finished_sources(review).filter(
        kind__in=[SourceKind.PUBMED, SourceKind.TRAINING]
    )
    search_id = request.GET.get("search", "")
    if search_id.isdecimal() and len(search_id) < 19:
        searches = searches.filter(pk=int(search_id))
    initial = {"query": searches.values_list("query", flat=True).first()}
    form = TrainingForm(review, get_post_data(request), request.FILES or None, initial=initial)
    if form.is_valid():
        return redirect(
            build_training_set(
                member=member, config=form.get_config(), studies=form.studies, origin=form.origin
            )
        )
    return render_review_page(
        request,
        member,
        "screening/retrieval/training.html",
        form=form,
        current_set=get_training_set(review),
    )


@require_POST
@require_membership(Role.OWNER)
def preview_candidates(request: HttpRequest, member: Membership) -> HttpResponse:
    """Render only a fragment of the page, because a full reload would clear the file input."""
    form = TrainingConfigForm(request.POST)

    def load_preview(client: ApiClient) -> dict[str, Any]:
        return vars(count_candidates(client.copy_with_short_timeout(), form.get_config()))

    preview = (
        query_service(load_preview) | {"query": form.get_config().negative_query}
        if form.is_valid()
        else {}
    )
    return render_review_page(
        request, member, "screening/retrieval/parts/candidates.html", form=form, preview=preview
    )


@require_membership()
def download_training_set(
    request: HttpRequest, member: Membership, source_id: int
) -> HttpResponseBase:
    source = get_object_or_404(
        get_finished_sources(member.review), pk=source_id, kind=SourceKind.TRAINING
    )
    return send_export(request, member, TRAINING_SET, {"source_id": str(source.pk)})
