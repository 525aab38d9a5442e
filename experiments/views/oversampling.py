"""The launch page of the oversampling study, with its uploads."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from citesift.accounts.access import get_current_user, restrict_to_administrators
from citesift.accounts.idempotency import make_idempotent
from citesift.ml.oversampling.settings import NEURAL_INSTALL_COMMAND, has_neural_extra
from experiments.actions.oversampling import launch_oversampling, upload_table, upload_vectors
from experiments.models import Purpose
from experiments.oversampling_forms import OversamplingFilesForm, OversamplingForm
from experiments.queries.data import build_upload_option, get_uploads, list_multiclass_options
from experiments.views.launching import FormValues, get_form_data, handle_launch_page
from screening.core.exceptions import ActionError


@never_cache
@make_idempotent
@restrict_to_administrators
def create_benchmark(request: HttpRequest) -> HttpResponse:
    user, form_data = get_current_user(request), get_form_data(request)
    form = OversamplingForm(form_data if "seed" in form_data else None)
    return handle_launch_page(
        request,
        "oversampling",
        form,
        launch=lambda: launch_oversampling(user=user, **form.cleaned_data),
        upload=upload_files,
        list_options=lambda: [
            (option, option.blocking_reason) for option in list_multiclass_options(user)
        ],
        files=OversamplingFilesForm(),
        vector_files=get_uploads(user, Purpose.VECTORS),
        form_data=form_data,
        install_command="" if has_neural_extra() else NEURAL_INSTALL_COMMAND,
    )


def upload_files(request: HttpRequest, form_values: FormValues) -> None:
    user, form = get_current_user(request), OversamplingFilesForm(request.POST, request.FILES)
    if not form.is_valid():
        raise ActionError(
            " ".join(str(error) for errors in form.errors.values() for error in errors)
        )
    if file := form.cleaned_data["table"]:
        upload = upload_table(user=user, file=file, columns=form.get_column_names())
        form_values["data"] = [build_upload_option(upload).key]
    if file := form.cleaned_data["vector_file"]:
        form_values["vectors"] = [str(upload_vectors(user=user, file=file).pk)]
