"""The launch page of a simulation."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from citesift.accounts.access import get_current_user, restrict_to_administrators
from citesift.accounts.idempotency import make_idempotent
from experiments.actions.simulation import launch_simulation
from experiments.forms import SimulationForm
from experiments.queries.data import list_dataset_options
from experiments.simulation import find_dataset_problem
from experiments.views.launching import get_form_data, handle_launch_page, upload_reviews


@never_cache
@make_idempotent
@restrict_to_administrators
def create_benchmark(request: HttpRequest) -> HttpResponse:
    user, form_data = get_current_user(request), get_form_data(request)
    form, data = (
        SimulationForm(form_data if "seed" in form_data else None),
        form_data.getlist("data"),
    )
    return handle_launch_page(
        request,
        "simulation",
        form,
        launch=lambda: launch_simulation(user=user, data=data, **form.cleaned_data),
        upload=upload_reviews,
        list_options=lambda: [
            (option, find_dataset_problem(option)) for option in list_dataset_options(user)
        ],
    )
