"""Checks a member's access to a review, and renders the review's pages."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme

from citesift.accounts.access import get_current_user
from citesift.accounts.models import User
from citesift.db.ids import is_valid_id
from citesift.jobs.models import Job
from citesift.web.types import View
from screening.core.compiled_queries import build_instance, list_membership_with_review
from screening.core.exceptions import (
    ActionError,
    RecomputeInProgressError,
    ReviewRestoringError,
    StaleStateError,
)
from screening.core.locks import require_role
from screening.core.recompute_status import find_recompute_job
from screening.models import Membership, Review, Role


def get_membership(user: User, review_id: int) -> Membership:
    """Return the membership of `user`. Raise Http404 for a non-member, even an administrator."""
    rows = list_membership_with_review(user.pk, review_id) if is_valid_id(review_id) else []
    if not rows:
        raise Http404
    column_count = len(Membership._meta.concrete_fields)
    member = build_instance(Membership, rows[0][:column_count])
    member.user, member.review = user, build_instance(Review, rows[0][column_count:])
    return member


def check_review_access(
    member: Membership,
    minimum_role: Role,
    *,
    while_restoring: bool = False,
    while_recomputing: bool = False,
) -> None:
    """Check that `member` may use the review now. Pages and the API both call this.

    Raises PermissionDenied if the role is below `minimum_role`, ReviewRestoringError while an
    archive is loading, and RecomputeInProgressError while a job recomputes decisions.
    `while_restoring` and `while_recomputing` admit the request in those states. The latter suits
    a request that depends on only one record's status.
    """
    require_role(member, minimum_role)
    if member.review.restoring_id and not while_restoring:
        raise ReviewRestoringError("This review is still being read from its archive.")
    if not while_recomputing and (job := find_recompute_job(member.review)):
        raise RecomputeInProgressError(job)


def require_membership(
    minimum_role: Role = Role.VIEWER,
    *,
    while_restoring: bool = False,
    while_recomputing: bool = False,
) -> Callable[[View], View]:
    """Call the view with the membership instead of `review_id`, after `check_review_access`.

    An ActionError from the view is shown as a message on the referring page.
    """

    def wrap_view(view: View) -> View:
        @wraps(view)
        def call_view(request: HttpRequest, review_id: int, **arguments: Any) -> HttpResponseBase:
            member = get_membership(get_current_user(request), review_id)
            try:
                check_review_access(
                    member,
                    minimum_role,
                    while_restoring=while_restoring,
                    while_recomputing=while_recomputing,
                )
            except PermissionDenied as error:
                if not is_card_request(request):
                    raise
                # As plain text, the outbox can tell it from a CSRF failure, which it retries.
                return HttpResponse(str(error), status=403, content_type="text/plain")
            except ReviewRestoringError:
                return render_review_page(request, member, "screening/archive/restoring.html")
            except RecomputeInProgressError as error:
                return render_recompute_notice(request, member, error.job)
            try:
                response = view(request, member, **arguments)
            except ActionError as error:
                if is_card_request(request):
                    status = 409 if isinstance(error, StaleStateError) else 422
                    return HttpResponse(str(error), status=status, content_type="text/plain")
                messages.error(request, str(error))
                return redirect_back(request, member)
            add_never_cache_headers(response)  # or Back would show a decided record as open
            return response

        return call_view

    return wrap_view


def render_recompute_notice(request: HttpRequest, member: Membership, job: Job) -> HttpResponse:
    """Show the progress of `job`. The status 423 makes the outbox keep and resend its entry."""
    if request.method == "POST" and not is_card_request(request):
        messages.error(request, "That was not saved. Please try again when this is done.")
        return redirect(member.review)
    response = render_review_page(request, member, "screening/settling.html", job=job)
    response.status_code = HTTPStatus.LOCKED
    return response


def is_card_request(request: HttpRequest) -> bool:
    """Return whether static/js/deck.js sent `request`, and so expects only a card's HTML."""
    return "X-Deck" in request.headers


def parse_id_parameter(request: HttpRequest, name: str) -> int:
    """Return the query parameter `name` as an id, or 0 if it is missing or invalid."""
    value = request.GET.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 19 else 0


def redirect_back(request: HttpRequest, member: Membership) -> HttpResponse:
    referrer = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return redirect(referrer)
    return redirect(member.review)


def render_review_page(
    request: HttpRequest, member: Membership, template: str, **context: Any
) -> HttpResponse:
    return render(request, template, {"member": member, "review": member.review, **context})
