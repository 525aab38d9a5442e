"""The jobs page names each job's review, and the person who started it."""

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from lxml import html

from citesift.bibliography.record import Record
from citesift.jobs import heartbeats
from citesift.jobs.leases import claim_job, fail_jobs, get_ready_jobs
from citesift.jobs.models import Queue
from experiments.actions.imbalance import request_transfer
from experiments.actions.simulation import launch_simulation
from experiments.actions.uploads import upload_labelled_files
from screening.imports.actions import upload_files
from screening.ranking.actions import enqueue_ranking_refresh
from screening.retrieval.actions.abstracts import fill_abstracts
from screening.reviews.deletion import delete_review
from tests.experiments.runs import get_dataset_key, make_labelled_review
from tests.reviews import add_records, make_user


@pytest.fixture
def member(db, client):
    """Bo's membership of "Statins". `client` is an administrator who is not a member."""
    client.force_login(make_user("root", is_superuser=True))
    return make_labelled_review(make_user("bo", name="Bo Lind", is_superuser=True), "Statins")


def upload_file(member):
    upload_files(member=member, files=[ContentFile(b"title\nA trial\n", name="search.csv")])


def read_origins(client):
    """Return the origin line of each failure, by the name of its job type."""
    rows = html.fromstring(client.get("/jobs/").text).xpath("//li[@class='spread']/div")
    return {
        row[2].text.split(",")[0].split()[-1]: " ".join(row[0].text_content().split())
        for row in rows
    }


def test_each_kind_of_failed_job_names_its_review_and_person(client, member):
    user = member.user
    launch_simulation(user=user, data=[get_dataset_key(member)], starts=1)
    fail_jobs(get_ready_jobs(), "It failed.")
    add_records(member, [Record(title="No abstract", pmid="1001")])
    upload_file(member)
    fill_abstracts(member=member)
    enqueue_ranking_refresh(member.review)
    request_transfer(user=user, data=get_dataset_key(member), review_id=member.review_id)
    upload_labelled_files(user=user, files=[ContentFile(b"title,label\nA,1\n", name="labels.csv")])
    fail_jobs(get_ready_jobs(), "It failed.")
    started = "Started by Bo Lind (bo)"
    assert read_origins(client) == {
        "imports.read_file": f"Statins · {started}",
        "retrieval.fill_abstracts": f"Statins · {started}",
        "benchmarks.rank_with_strategy": f"Statins · {started}",
        "benchmarks.run_cell": f"Statins · {started}",
        "benchmarks.close_run": started,
        "benchmarks.read_labelled_upload": started,
        "ranking.refresh_stale": "Statins · Started automatically",
    }


def test_a_running_job_names_them_too(client, member):
    heartbeats.record_heartbeat(Queue.IMPORTS)
    upload_file(member)
    claim_job(Queue.IMPORTS)
    page = client.get("/jobs/").text
    assert "Statins" in page
    assert "Started by Bo Lind" in page


def test_a_job_of_a_deleted_review_says_so(client, member):
    upload_file(member)
    fail_jobs(get_ready_jobs(), "It failed.")
    delete_review(member=member, typed_title="Statins")
    assert read_origins(client) == {"imports.read_file": "Its review or import has been deleted."}


def test_more_failures_take_no_more_queries(client, member):
    query_counts = []
    for file_count in (1, 5):
        for _ in range(file_count):
            upload_file(member)
        fail_jobs(get_ready_jobs(), "It failed.")
        with CaptureQueriesContext(connection) as queries:
            client.get("/jobs/")
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]
