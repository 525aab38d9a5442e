"""Launches a simulation."""

from collections.abc import Sequence
from typing import Any

from citesift.accounts.access import require_administrator
from citesift.accounts.models import User
from citesift.ml.simulation.settings import SETTINGS_SCHEMA, SimulationSettings
from experiments.actions.runs import (
    get_review_options,
    raise_on_problems,
    start_run,
    translate_study_errors,
)
from experiments.models import Benchmark
from experiments.simulation import find_dataset_problem


def launch_simulation(*, user: User, data: Sequence[str], **settings: Any) -> Benchmark:
    """Start a simulation of the data set keys in `data`."""
    require_administrator(user)
    with translate_study_errors():
        study_settings = SimulationSettings(**settings)
    options = get_review_options(user, data)
    raise_on_problems(map(find_dataset_problem, options))
    return start_run(
        user=user,
        kind="simulation",
        options=options,
        settings=SETTINGS_SCHEMA.dump_object(study_settings),
    )
