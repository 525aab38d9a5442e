"""Deleting a review at the moment when a run copies it, or stores a result for it."""

import pytest

from citesift.jobs.leases import claim_job
from citesift.jobs.runner import run_job
from experiments.actions.simulation import launch_simulation
from experiments.models import Benchmark
from screening.reviews.deletion import delete_review
from tests.experiments.runs import get_dataset_key, make_labelled_review
from tests.faults.test_two_transactions import open_racing_transaction

pytestmark = [pytest.mark.only_on_servers, pytest.mark.django_db(transaction=True)]


def test_a_deletion_waits_for_a_launch_and_then_erases_its_copy(admin, statins):
    with open_racing_transaction() as start_concurrently:
        launch_simulation(user=admin, data=[get_dataset_key(statins)], starts=1)
        deletion = start_concurrently(lambda: delete_review(member=statins, typed_title="Statins"))
    deletion.result(timeout=60)
    assert not Benchmark.objects.exists()


def test_a_result_that_commits_during_a_deletion_is_counted(admin, statins):
    other = make_labelled_review(admin, "Other", seed=1)
    run = launch_simulation(
        user=admin, data=[get_dataset_key(statins), get_dataset_key(other)], starts=2
    )
    job = claim_job("benchmarks")
    with open_racing_transaction() as start_concurrently:
        run_job(job)
        deletion = start_concurrently(lambda: delete_review(member=statins, typed_title="Statins"))
    deletion.result(timeout=60)
    assert list(run.datasets.values_list("name", "units")) == [
        ("Deleted review 1", 1),
        ("Other", 2),
    ]
