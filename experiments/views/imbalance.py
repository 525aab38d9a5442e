"""The launch page of the class-imbalance study."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from citesift.accounts.access import get_current_user, restrict_to_administrators
from citesift.accounts.idempotency import make_idempotent
from experiments.actions.imbalance import launch_imbalance
from experiments.forms import IMBALANCE_DEFAULTS, ImbalanceForm
from experiments.imbalance import find_dataset_problem
from experiments.queries.data import list_dataset_options
from experiments.views.launching import get_form_data, handle_launch_page, upload_reviews


@never_cache
@make_idempotent
@restrict_to_administrators
def create_benchmark(request: HttpRequest) -> HttpResponse:
    user, form_data = get_current_user(request), get_form_data(request)
    form = ImbalanceForm(form_data if "seed" in form_data else None)
    try:
        fold_count = form.fields["folds"].clean(form_data.get("folds"))
    except ValidationError:
        fold_count = IMBALANCE_DEFAULTS.folds
    return handle_launch_page(
        request,
        "imbalance",
        form,
        launch=lambda: launch_imbalance(
            user=user, data=form_data.getlist("data"), **form.get_settings()
        ),
        upload=upload_reviews,
        list_options=lambda: [
            (option, find_dataset_problem(option, fold_count))
            for option in list_dataset_options(user)
        ],
    )
