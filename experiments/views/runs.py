"""The list of runs, and the page, actions and downloads that all study types share."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from citesift.accounts.access import get_current_user
from citesift.accounts.idempotency import make_idempotent
from citesift.web.charts import allow_plotly
from citesift.web.downloads import build_download_response, download_table, send_download
from experiments.actions import runs as actions
from experiments.downloads import REVIEW_DATASET, build_dataset_download
from experiments.queries.data import get_readable_datasets, get_training_sets
from experiments.queries.names import load_names, load_summary
from experiments.queries.runs import (
    get_benchmark_or_404,
    get_readable_benchmarks,
    get_run_status,
    get_run_statuses,
)
from experiments.queries.transfers import get_readable_transfers
from experiments.registry import STUDY_TYPES
from screening.core.access import require_membership
from screening.core.exceptions import ActionError
from screening.exports.progress import RowCounter
from screening.exports.responses import send_export
from screening.models import Membership

ACTIONS = {
    "cancel": actions.cancel_run,
    "resume": actions.resume_run,
    "repeat": actions.repeat_run,
    "delete": actions.delete_run,
}


@never_cache
def list_benchmarks(request: HttpRequest) -> HttpResponse:
    user = get_current_user(request)
    page = Paginator(get_readable_benchmarks(user), 20).get_page(request.GET.get("page"))
    names = load_names(user, list(page))
    rows = [
        (run, STUDY_TYPES[run.kind], status, list(names[run.pk].values()))
        for run, status in zip(page, get_run_statuses(list(page), user), strict=True)
    ]
    context = {
        "page": page,
        "runs": rows,
        "is_active": any(status.is_active for _, _, status, _ in rows),
        "study_types": STUDY_TYPES.values(),
        "training_sets": get_training_sets(user),
        "transfers": get_readable_transfers(user)[:20],
    }
    return render(request, "experiments/benchmarks.html", context)


@never_cache
@allow_plotly
def show_benchmark(request: HttpRequest, benchmark_id: int) -> HttpResponse:
    """Show a run, or answer a poll of its page.

    A poll's "shown" parameter is the number of units that the page covers. The response has the
    results only if the summary covers a different number.
    """
    user = get_current_user(request)
    run = get_benchmark_or_404(user, benchmark_id)
    study_type, status = STUDY_TYPES[run.kind], get_run_status(run, user)
    # Read this after the status, or the last poll could miss the final summary.
    run.refresh_from_db(fields=["summarised"])
    is_poll = "shown" in request.GET and "HX-Request" in request.headers
    context = {"benchmark": run, "study_type": study_type, "status": status, "is_poll": is_poll}
    if run.summarised and not (is_poll and request.GET["shown"] == str(run.summarised)):
        summary = load_summary(user, run) or {}
        context |= {
            "has_results": True,
            **study_type.build_results_context(run, summary, user, request.GET),
        }
    if is_poll:
        return render(request, "experiments/parts/poll.html", context)
    names = load_names(user, [run])[run.pk]
    context["datasets"] = [(dataset, names[dataset.pk]) for dataset in run.datasets.all()]
    context["readable_datasets"] = set(get_readable_datasets(user).filter(benchmark=run))
    return render(request, "experiments/benchmark.html", context)


@require_POST
@make_idempotent
def run_action(request: HttpRequest, benchmark_id: int, action: str) -> HttpResponse:
    user = get_current_user(request)
    run = get_benchmark_or_404(user, benchmark_id)
    try:
        new_run = ACTIONS[action](user=user, benchmark=run)
    except ActionError as error:
        messages.error(request, str(error))
        return redirect(run)
    return redirect("experiments:benchmarks" if action == "delete" else new_run or run)


def download_results(request: HttpRequest, benchmark_id: int, name: str) -> StreamingHttpResponse:
    user = get_current_user(request)
    run = get_benchmark_or_404(user, benchmark_id)
    summary = load_summary(user, run)
    study_type, title = STUDY_TYPES[run.kind], f"{run} {name.partition('.')[0]}"
    if summary and name in study_type.csv_tables:
        return download_table(*study_type.csv_tables[name](summary), name=title)
    if summary and name == "report.html":
        report = study_type.render_report(summary, settings.ASSETS_DIR).encode()
        return build_download_response(
            [report], name=title, suffix="html", content_type="text/html; charset=utf-8"
        )
    raise Http404


def download_dataset(request: HttpRequest, dataset_id: int) -> HttpResponseBase:
    """Download a run's texts and labels, as a file that `citesift benchmark` accepts."""
    dataset = get_object_or_404(get_readable_datasets(get_current_user(request)), pk=dataset_id)
    if dataset.review_id:
        return export_review_dataset(request, dataset.review_id, dataset_id=dataset.pk)
    return send_download(build_dataset_download(dataset, RowCounter()))  # an administrator's upload


@require_membership(while_recomputing=True)
def export_review_dataset(
    request: HttpRequest, member: Membership, dataset_id: int
) -> HttpResponseBase:
    return send_export(request, member, REVIEW_DATASET, {"dataset_id": str(dataset_id)})
