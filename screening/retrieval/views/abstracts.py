"""The page that starts, follows and stops the job that fills in missing abstracts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from citesift.accounts.idempotency import make_idempotent
from screening.core.access import render_review_page, require_membership
from screening.models import Membership, Role
from screening.retrieval.actions.abstracts import fill_abstracts, get_latest_fill, stop_filling

MAX_DISPLAYED_MISMATCHES = 100


@make_idempotent
@require_membership(Role.OWNER)
def show_abstract_fill(request: HttpRequest, member: Membership) -> HttpResponse:
    review = member.review
    if request.method == "POST":
        (stop_filling if "stop" in request.POST else fill_abstracts)(member=member)
        return redirect("screening:fill_abstracts", review.pk)
    fill = get_latest_fill(review)
    if fill and fill.is_working:
        return render_review_page(request, member, "screening/retrieval/abstracts.html", fill=fill)
    without_abstract = review.citations.filter_pool().filter(abstract="")
    mismatched_ids = fill.mismatched[:MAX_DISPLAYED_MISMATCHES] if fill else []
    return render_review_page(
        request,
        member,
        "screening/retrieval/abstracts.html",
        fill=fill,
        with_pmid=without_abstract.exclude(pmid="").count(),
        without_pmid=without_abstract.filter(pmid="").count(),
        mismatched=review.citations.filter_identified().filter(pk__in=mismatched_ids),
    )
