"""Serves the upload page, and each import's page and actions."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from citesift.accounts.idempotency import make_idempotent
from citesift.bibliography.readers import ENCODINGS
from screening.core.access import redirect_back, render_review_page, require_membership
from screening.core.exceptions import ActionError
from screening.core.locks import require_role
from screening.decisions.progress import get_progress
from screening.decisions.typed_records import list_typed_ids, subtract_records
from screening.duplicates.queries import (
    get_duplicate_search_job,
    get_merged_copies,
    get_undecided_pairs,
)
from screening.imports import actions
from screening.imports.forms import DecisionsForm, DescriptionForm, ReadOptionsForm, UploadForm
from screening.imports.moves.models import MovedVoter
from screening.imports.queries import count_screened_citations, get_source_or_404, get_sources
from screening.imports.repeats import count_repeats
from screening.models import FileDecisions, Membership, Role, Stage
from screening.registries.pages import IMPORT_PANEL_TEMPLATES


@make_idempotent
@require_membership()
def list_sources(request: HttpRequest, member: Membership) -> HttpResponse:
    review = member.review
    form = UploadForm()
    if request.method == "POST":
        require_role(member, Role.OWNER)
        form = UploadForm(request.POST, request.FILES)
        if form.is_valid():
            actions.upload_files(member=member, **form.cleaned_data)
            return redirect("screening:sources", review.pk)
    imports, search_job = list(get_sources(review)), get_duplicate_search_job(review)
    review.refresh_from_db()  # an import may just have ended, and its counts must agree
    repeats, progress = count_repeats(review), get_progress(review)[Stage.ABSTRACT]
    imports.sort(key=lambda source: not (source.awaits_choice or source.awaits_move))
    skipped_count = (  # no stop covers a typed record
        subtract_records(review, progress, list_typed_ids(review)).unread
        if review.stopped_at
        else 0
    )
    return render_review_page(
        request,
        member,
        "screening/imports/sources.html",
        form=form,
        panel_templates=IMPORT_PANEL_TEMPLATES,
        sources=[(source, repeats.get(source.pk)) for source in imports],
        progress=progress,
        skipped_count=skipped_count,
        remaining_count=progress.in_progress + progress.unread - skipped_count,
        duplicate_search=search_job,
        is_working=any(source.is_working for source in imports)
        or bool(search_job and search_job.is_active),
        merged_count=get_merged_copies(review).count(),
        undecided_pair_count=get_undecided_pairs(review).count(),
    )


@require_membership()
def show_source(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    source = get_source_or_404(member, source_id)
    encoding = source.details.get("encoding", "")
    return render_review_page(
        request,
        member,
        "screening/imports/source.html",
        source=source,
        repeats=count_repeats(member.review).get(source.pk),
        encoding=ENCODINGS.get(encoding, encoding),
        problems=Paginator(source.problems, 100).get_page(request.GET.get("page")),
        description_form=DescriptionForm(
            initial={
                "database": source.database,
                "is_register": source.is_register,
                "base": source.description_state,
            }
        ),
        read_options_form=ReadOptionsForm(source),
        choices=[
            choice
            for choice in FileDecisions
            if choice != FileDecisions.KEEP or source.details.get("label_column")
        ],
        moved_voters=MovedVoter.objects.filter(source=source).select_related("user").order_by("pk"),
        screened_count=count_screened_citations(source),
    )


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def choose_decisions(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    source, form = get_source_or_404(member, source_id), DecisionsForm(request.POST)
    if not form.is_valid():
        raise ActionError("Choose what to do with the file's decisions.")
    actions.choose_decisions(member=member, source=source, **form.cleaned_data)
    return redirect_back(request, member)


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def describe_source(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    source, form = get_source_or_404(member, source_id), DescriptionForm(request.POST)
    if not form.is_valid():
        raise ActionError("A database's name can have up to 200 characters.")
    actions.describe_source(member=member, source=source, **form.cleaned_data)
    messages.success(request, "The name is saved.")
    return redirect(source)


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def request_reimport(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    source = get_source_or_404(member, source_id)
    form = ReadOptionsForm(source, request.POST)
    if not form.is_valid():
        raise ActionError("Choose a column or an encoding from the lists.")
    options = source.options | form.cleaned_data  # the form lacks the column mapping
    return redirect(actions.request_reimport(member=member, source=source, options=options))


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def retry_source(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    actions.retry_source(member=member, source=get_source_or_404(member, source_id))
    return redirect_back(request, member)


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def remove_source(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    source = get_source_or_404(member, source_id)
    if "confirmed" not in request.POST and count_screened_citations(source):
        raise ActionError(
            "Records of this import carry decisions. Tick the box to remove it anyway."
        )
    actions.remove_source(member=member, source=source)
    messages.success(request, f"“{source}” is removed.")
    return redirect("screening:sources", member.review_id)


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def restore_source(request: HttpRequest, member: Membership, source_id: int) -> HttpResponse:
    actions.restore_source(member=member, source=get_source_or_404(member, source_id))
    return redirect("screening:sources", member.review_id)
