"""Answers a request for an export: with the file or, in a browser, with a progress page."""

import time
from http import HTTPStatus

from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from citesift.jobs.heartbeats import get_live_workers
from citesift.jobs.models import ACTIVE_STATES, Job, JobState
from citesift.web.downloads import send_download
from citesift.web.waiting import WaitingLimitError, reserve_waiting_thread
from screening.core.exceptions import ActionError
from screening.exports import actions
from screening.exports.progress import RowCounter
from screening.exports.registry import ExportType, Options
from screening.models import Export, Membership

MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.03, 0.5
WORKER_TIMEOUT_SECONDS = 10  # a queued export fails after this if its queue has no worker
RETRY_AFTER_SECONDS = 30
TOO_MANY_EXPORTS = "Too many large downloads are being prepared. Try again when they are done."
NO_WORKER = "No worker is running to prepare this download. Please tell your administrator."
UNAVAILABLE = (
    "This download has expired, or the review's settings or your role have changed since it was "
    "prepared. Download it again."
)


def send_export(
    request: HttpRequest, member: Membership, export_type: ExportType, options: Options
) -> HttpResponseBase:
    if not export_type.is_large(member, options):
        return send_download(export_type.build_download(member, options, RowCounter()))
    try:
        if is_browser_navigation(request):
            return redirect(
                actions.find_repeated_export(member, export_type, options)
                or actions.request_export(member=member, export_type=export_type, options=options)
            )
        with reserve_waiting_thread(member.user_id):
            return wait_and_send_export(member, export_type, options)
    except (actions.ExportLimitError, WaitingLimitError):
        if is_browser_navigation(request):
            raise ActionError(TOO_MANY_EXPORTS) from None
        return build_error_response(TOO_MANY_EXPORTS, HTTPStatus.TOO_MANY_REQUESTS)


def is_browser_navigation(request: HttpRequest) -> bool:
    """Some HTTP libraries accept text/html by default, but only browsers accept XHTML."""
    return "application/xhtml+xml" in request.headers.get("Accept", "")


def wait_and_send_export(
    member: Membership, export_type: ExportType, options: Options
) -> HttpResponseBase:
    export = actions.request_export(member=member, export_type=export_type, options=options)
    exports = Export.objects.filter(pk=export.pk)
    try:
        wait_for_job(export.job_id)
        # The member is loaded again, because the team or its blinding may have changed meanwhile.
        latest = exports.select_related("job", "member__review").first()
        if latest and latest.job:
            if latest.job.is_active:
                return build_error_response(NO_WORKER, HTTPStatus.SERVICE_UNAVAILABLE)
            if latest.job.state == JobState.FAILED:
                status = 503 if latest.job.may_retry else 422
                return build_error_response(latest.job.error, HTTPStatus(status))
            if response := build_file_response(latest.member, latest):
                return response
        return build_error_response(UNAVAILABLE, HTTPStatus.GONE)
    finally:
        actions.delete_exports(exports)  # the open file stays readable


def wait_for_job(job_id: int | None) -> None:
    """Return once the job has ended or been deleted, or if no worker is there to run it."""
    start_time = time.monotonic()
    active_jobs = Job.objects.filter(pk=job_id or 0, state__in=ACTIVE_STATES)
    while queue := active_jobs.values_list("lane", flat=True).first():
        elapsed_seconds = time.monotonic() - start_time
        if elapsed_seconds > WORKER_TIMEOUT_SECONDS and not get_live_workers().filter(role=queue):
            return
        time.sleep(min(max(elapsed_seconds / 30, MIN_POLL_SECONDS), MAX_POLL_SECONDS))


def build_file_response(member: Membership, export: Export) -> FileResponse | None:
    """Return the file of `export`, which waitress sends without a thread, if it is available."""
    is_done = export.job and export.job.state == JobState.DONE
    if is_done and (file := actions.open_export_file(member, export)):
        return FileResponse(
            file, as_attachment=True, filename=export.filename, content_type=export.content_type
        )
    return None


def build_error_response(message: str, status: HTTPStatus) -> HttpResponse:
    response = HttpResponse(f"{message}\n", status=status, content_type="text/plain; charset=utf-8")
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        response["Retry-After"] = RETRY_AFTER_SECONDS
    return response
