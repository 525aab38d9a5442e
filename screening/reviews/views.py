"""Serves the home page, and the pages that create, summarize, configure and delete a review."""

from copy import copy
from urllib.parse import urlencode

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from citesift.accounts.access import get_current_user
from citesift.accounts.idempotency import make_idempotent
from citesift.web.charts import allow_plotly
from screening.core.access import redirect_back, render_review_page, require_membership
from screening.core.exceptions import ActionError
from screening.decisions.blinding import filter_unvoted_in_progress
from screening.decisions.conflicts import filter_conflicts
from screening.decisions.effects import describe_effects
from screening.decisions.progress import get_progress
from screening.duplicates.queries import get_undecided_pairs
from screening.imports.actions import check_uploads, upload_files
from screening.imports.forms import FirstUploadForm
from screening.imports.queries import get_sources
from screening.models import SETTLED_OUTCOMES, Membership, Role, Stage
from screening.ranking.queries import get_ranking_status
from screening.registries.stages import STAGES
from screening.reviews import actions as reviews
from screening.reviews.charts import build_recall_chart
from screening.reviews.deletion import delete_review
from screening.reviews.example import create_example_review
from screening.reviews.forms import ReviewForm, SettingsForm
from screening.stopping.queries import get_stopping_status
from screening.teams.pilot_status import get_pilot_status


def list_reviews(request: HttpRequest) -> HttpResponse:
    is_screened = Q(
        review__decisions__stage=Stage.ABSTRACT, review__decisions__outcome__in=SETTLED_OUTCOMES
    )
    memberships = (
        get_current_user(request)
        .memberships.select_related("review")
        .annotate(screened=Count("review__decisions", filter=is_screened))
        .order_by("-review_id")
    )
    return render(request, "screening/reviews/home.html", {"memberships": memberships})


@make_idempotent
def create_review(request: HttpRequest) -> HttpResponse:
    form = ReviewForm(request.POST or None)
    upload = FirstUploadForm(request.POST or None, request.FILES or None)
    if form.is_valid() and upload.is_valid():
        files = upload.cleaned_data["files"]
        try:
            check_uploads(form.instance, files)
        except ActionError as error:
            upload.add_error("files", str(error))
        else:
            member = reviews.create_review(owner=get_current_user(request), **form.cleaned_data)
            upload_files(member=member, files=files)
            return redirect("screening:sources", member.review_id)
    return render(request, "screening/reviews/create.html", {"form": form, "upload": upload})


@require_POST
@make_idempotent
def create_example(request: HttpRequest) -> HttpResponse:
    with transaction.atomic():
        return redirect(
            "screening:sources", create_example_review(owner=get_current_user(request)).review_id
        )


@allow_plotly
@require_membership()
def show_overview(request: HttpRequest, member: Membership) -> HttpResponse:
    review = member.review
    progress = get_progress(review)
    stopping_status = get_stopping_status(review, progress[Stage.ABSTRACT])
    read_count, include_positions = (
        len(stopping_status.sequence),
        (stopping_status.sequence.nonzero()[0] + 1).tolist(),
    )
    return render_review_page(
        request,
        member,
        "screening/reviews/overview.html",
        abstracts=progress[Stage.ABSTRACT],
        # No stop covers a typed record.
        unread_typed_count=progress[Stage.ABSTRACT].unread - stopping_status.progress.unread,
        full_texts=progress[Stage.FULL_TEXT],
        stopping_status=stopping_status,
        curve=build_recall_chart(include_positions, read_count) if read_count else None,
        read_count=read_count,
        include_count=len(include_positions),
        count_since_last_include=read_count - include_positions[-1] if include_positions else None,
        conflict_count=filter_conflicts(member).count(),
        awaiting={stage: filter_unvoted_in_progress(member, stage).count() for stage in STAGES},
        pilot=get_pilot_status(review),
        undecided_pair_count=get_undecided_pairs(review).count(),
        sources=get_sources(review),
        needs_more_reviewers=max(review.abstract_reviewers, review.full_text_reviewers)
        > review.memberships.exclude(role=Role.VIEWER).count(),
        ranking=get_ranking_status(member),
    )


@make_idempotent
@require_membership(Role.OWNER)
def edit_settings(request: HttpRequest, member: Membership) -> HttpResponse:
    """Save the settings. A change that alters existing decisions needs a confirmed preview."""
    review, effects, confirmation_key = member.review, [], ""
    form = SettingsForm(request.POST or None, instance=copy(review))
    if form.is_valid():
        changes = form.get_changes()
        # A confirmation holds only for the changes that were previewed.
        confirmation_key = urlencode(
            {name: value for name, value in changes.items() if name in reviews.PROTOCOL_FIELDS}
        )
        if request.POST.get("confirmed") != confirmation_key:
            effects = describe_effects(review, changes)
        if not effects:
            try:
                reviews.change_review(member=member, fields=changes, base=form.get_base_values())
            except ActionError as error:
                review.refresh_from_db()
                form.rebase(review)
                form.add_error(None, str(error))
            else:
                messages.success(request, "The settings are saved.")
                return redirect("screening:settings", member.review_id)
    return render_review_page(
        request,
        member,
        "screening/reviews/settings.html",
        form=form,
        effects=effects,
        confirmation_key=confirmation_key,
    )


@require_POST
@require_membership(Role.OWNER)
def set_blinding(request: HttpRequest, member: Membership) -> HttpResponse:
    reviews.set_blinding(member=member, blinded=request.POST.get("blinded") != "no")
    return redirect_back(request, member)


@require_POST
@make_idempotent
@require_membership(Role.OWNER, while_restoring=True, while_recomputing=True)
def submit_review_deletion(request: HttpRequest, member: Membership) -> HttpResponse:
    delete_review(member=member, typed_title=request.POST.get("title", ""))
    messages.success(request, f"“{member.review}” is deleted.")
    return redirect("screening:home")
