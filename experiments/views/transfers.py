"""Rank with a strategy: the form, the ranking and its CSV."""

from itertools import islice
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from citesift.accounts.access import get_current_user
from citesift.accounts.idempotency import make_idempotent
from experiments.actions.imbalance import request_transfer
from experiments.downloads import TRANSFER_RANKING
from experiments.forms import TransferForm
from experiments.imbalance import format_strategy
from experiments.models import Transfer
from experiments.queries.data import (
    DatasetOption,
    get_dataset_option,
    list_dataset_options,
)
from experiments.queries.labels import TRAINING_BASIS, get_unlabelled_citations
from experiments.queries.transfers import get_transfer_or_404, iterate_ranked_citations
from screening.core.access import require_membership
from screening.core.exceptions import ActionError
from screening.core.member_rows import get_readable_reviews
from screening.exports.responses import send_export
from screening.models import Membership, Review

PREVIEW_ROW_COUNT = 25  # rows on the page; the CSV has all of them


@never_cache
@make_idempotent
def create_transfer(request: HttpRequest) -> HttpResponse:
    """Show or submit the form. The query string prefills it, and "data" may be a run's copy."""
    user = get_current_user(request)
    options = [option for option in list_dataset_options(user) if not option.blocking_reason]
    reviews, initial = list(get_readable_reviews(user)), request.GET.dict()
    if key := request.GET.get("data"):
        try:
            requested = get_dataset_option(user, key)
        except ActionError:
            messages.error(request, "You can train only on reviews of which you are a member.")
        else:
            options = [requested, *options] if requested.settings else options
            initial = suggest_target(requested, reviews) | initial
    form = TransferForm(options, reviews, data=request.POST or None, initial=initial)
    if form.is_valid():
        try:
            return redirect(request_transfer(user=user, **form.cleaned_data))
        except ActionError as error:
            form.add_error(None, str(error))
    return render(request, "experiments/new_transfer.html", {"form": form, "reviews": reviews})


def suggest_target(option: DatasetOption, reviews: list[Review]) -> dict[str, Any]:
    """Return initial form values that rank the review from which `option` comes.

    A training set is built for ranking registry records, so it preselects `registry_only`.
    """
    for review in reviews:
        if review.pk == option.review_id:
            has_registry_records = get_unlabelled_citations(review, registry_only=True).exists()
            return {
                "review_id": review.pk,
                "registry_only": option.label_source == TRAINING_BASIS and has_registry_records,
            }
    return {}


@never_cache
def show_transfer(request: HttpRequest, transfer_id: int) -> HttpResponse:
    transfer = get_transfer_or_404(get_current_user(request), transfer_id)
    context = {
        "transfer": transfer,
        "strategy": format_strategy(transfer.learner, transfer.balancing),
        "top_citations": list(islice(iterate_ranked_citations(transfer), PREVIEW_ROW_COUNT)),
    }
    return render(request, "experiments/transfer.html", context)


def download_transfer(request: HttpRequest, transfer_id: int) -> HttpResponseBase:
    transfer = get_transfer_or_404(get_current_user(request), transfer_id)
    if not Transfer.objects.filter(pk=transfer.pk, scores__isnull=False).exists():
        raise Http404
    return export_transfer(request, transfer.review_id, transfer_id=transfer.pk)


@require_membership(while_recomputing=True)
def export_transfer(request: HttpRequest, member: Membership, transfer_id: int) -> HttpResponseBase:
    return send_export(request, member, TRANSFER_RANKING, {"transfer_id": str(transfer_id)})
