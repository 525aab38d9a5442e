"""The administrators' view of workers and jobs."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from citesift.accounts.access import restrict_to_administrators
from citesift.accounts.idempotency import make_idempotent
from citesift.jobs import health
from citesift.jobs.notifications import is_redis_available
from citesift.jobs.queue import retry_jobs
from citesift_site.job_origins import load_job_origins


@restrict_to_administrators
@never_cache
def show_jobs(request: HttpRequest) -> HttpResponse:
    workers = health.list_worker_health()
    page = Paginator(health.get_failed_jobs(), 50).get_page(request.GET.get("page"))
    origins = load_job_origins([*page, *(worker.job for worker in workers if worker.job)])
    context = {
        "queues": health.list_queue_health(workers),
        "lacks_sweeper": health.is_sweeper_missing(workers),
        "lacks_redis": settings.REDIS_URL and not is_redis_available(),
        "uses_redis": bool(settings.REDIS_URL),
        "page": page,
        "failures": [(job, origins[job.pk]) for job in page],
        "worker_rows": [(worker, worker.job and origins[worker.job.pk]) for worker in workers],
    }
    return render(request, "jobs/jobs.html", context)


@make_idempotent
@restrict_to_administrators
@require_POST
def retry_job(request: HttpRequest, job_id: int) -> HttpResponse:
    if retry_jobs(health.get_failed_jobs().filter(pk=job_id, may_retry=True)):
        messages.success(request, f"Job {job_id} is queued again.")
    else:
        messages.error(request, f"Job {job_id} is not waiting for a retry.")
    return redirect("jobs:jobs")
