"""The logic that the launch pages share. Upload and Remove submit the same form as Launch."""

from collections.abc import Callable, Sequence
from typing import Any

from django.contrib import messages
from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse

from citesift.accounts.access import get_current_user
from experiments.actions.uploads import remove_upload, upload_labelled_files
from experiments.forms import LabelledFilesForm
from experiments.models import Benchmark
from experiments.queries.data import DatasetOption, build_upload_option
from experiments.registry import STUDY_TYPES
from screening.core.exceptions import ActionError

FormValues = dict[str, list[str]]
# Stores the request's files, and selects them in the form values.
Uploader = Callable[[HttpRequest, FormValues], None]


def get_form_data(request: HttpRequest) -> QueryDict:
    """Return the posted values, or the query string that restores them after an upload."""
    return request.POST or request.GET


def handle_launch_page(
    request: HttpRequest,
    kind: str,
    form: Form,
    *,
    launch: Callable[[], Benchmark],
    upload: Uploader,
    list_options: Callable[[], Sequence[tuple[DatasetOption, str]]],
    **context: Any,
) -> HttpResponse:
    """Upload, launch or show the form. `list_options` returns (option, problem or "") pairs."""
    if request.FILES or "upload" in request.POST or "remove" in request.POST:
        form_values = {name: request.POST.getlist(name) for name in ["data", *form.fields]}
        change_uploads(request, upload, form_values)
        return redirect(reverse(STUDY_TYPES[kind].launch_url_name, query=form_values))
    if request.method == "POST" and form.is_valid():
        try:
            return redirect(launch())
        except ActionError as error:
            form.add_error(None, str(error))
    options = list_options()
    jobs = (option.upload.job for option, _ in options if option.upload)
    context |= {
        "study_type": STUDY_TYPES[kind],
        "form": form,
        "options": options,
        "selected_keys": get_form_data(request).getlist("data"),
        "is_reading": any(job and job.is_active for job in jobs),
        "upload_form": LabelledFilesForm(use_required_attribute=False),
    }
    return render(request, f"experiments/new_{kind}.html", context)


def change_uploads(request: HttpRequest, upload: Uploader, form_values: FormValues) -> None:
    try:
        if "remove" in request.POST:
            remove_upload(user=get_current_user(request), key=request.POST["remove"])
        else:
            upload(request, form_values)
    except ActionError as error:
        messages.error(request, str(error))


def upload_reviews(request: HttpRequest, form_values: FormValues) -> None:
    form = LabelledFilesForm(request.POST, request.FILES)
    if not form.is_valid():
        raise ActionError("Choose one or more labelled files to upload.")
    uploads = upload_labelled_files(user=get_current_user(request), **form.cleaned_data)
    form_values["data"] += [build_upload_option(upload).key for upload in uploads]
