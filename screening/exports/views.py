"""Serves the progress page and the file of an export, to the member who requested it."""

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from citesift.jobs.models import ACTIVE_STATES, Job, JobState
from screening.core.access import render_review_page, require_membership
from screening.exports.responses import UNAVAILABLE, build_file_response
from screening.models import Export, Membership

TEMPLATE = "screening/exports/export.html"


def find_export(member: Membership, export_id: int) -> Export | None:
    return member.exports.select_related("job").filter(pk=export_id).first()


def render_unavailable(request: HttpRequest, member: Membership) -> HttpResponse:
    response = render_review_page(request, member, TEMPLATE, error=UNAVAILABLE)
    response.status_code = 404
    return response


@require_membership(while_recomputing=True)
def show_export(request: HttpRequest, member: Membership, export_id: int) -> HttpResponse:
    export = find_export(member, export_id)
    if not export or not (job := export.job):
        return render_unavailable(request, member)
    earlier_jobs = Job.objects.filter(scope=job.scope, state__in=ACTIVE_STATES, pk__lt=job.pk)
    return render_review_page(
        request,
        member,
        TEMPLATE,
        export=export,
        job=job,
        error=job.error if job.state == JobState.FAILED else "",
        earlier_count=earlier_jobs.count() if job.state == JobState.QUEUED else 0,
    )


@require_membership(while_recomputing=True)
def download_export(request: HttpRequest, member: Membership, export_id: int) -> HttpResponseBase:
    export = find_export(member, export_id)
    response = build_file_response(member, export) if export else None
    return response or render_unavailable(request, member)
