"""A data directory of release 0.1.0, with a queued job of each of its 17 types, is upgraded.

`frozen/queued_jobs.tar.xz` holds these reviews, all owned by Ada:

1. History: a pilot of two, of which Ben has screened one; full texts excluded as "Wrong outcome"
   and, after that reason was retyped, as "No falls outcome"; and two open invitations, one made
   by an owner who was then removed. Their secrets are in `invitations.json`.
2. A copy from its archive, with placeholders for Ben and Cy. A second copy, 3, was deleted.
4. Statins: 18 labelled records, with a queued benchmark, rankings and a recomputation.
5. Queued: 10 records, with queued imports of every kind and a request for missing abstracts.
6. A copy of review 1 that is still to be read from its archive.
"""

import json
import shutil
from contextlib import closing

import pytest

from citesift.clients.queries import TRIAL_FILTER
from tests.citesift_site.backups.freeze import FROZEN, download_csv_rows, sign_in_client
from tests.fakes.pubmed import FakePubMed
from tests.fakes.registry import FakeRegistry, build_study
from tests.screening.retrieval.steps import GOUT, TRIALS
from tests.site import Client, Site, wait_until

pytestmark = pytest.mark.xdist_group("queued_jobs")
ACTIVE_JOBS = "SELECT task FROM jobs_job WHERE state IN ('queued', 'running')"


@pytest.fixture(scope="module")
def upgraded_site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("upgrade"))
    shutil.unpack_archive(FROZEN / "queued_jobs.tar.xz", site.database.parent)
    assert len(set(site.fetch_rows(ACTIVE_JOBS))) == 17
    studies = [
        build_study(n, f"Study {n} of gout", "We studied gout in adults.") for n in (1, 2, 3)
    ]
    # Without PMID 1008, whose copy from the search would race with the job that fills its abstract.
    search_hits = [*GOUT[:7], GOUT[8]]
    with (
        FakePubMed({"gout": search_hits, "gout[mh]": [1008], TRIAL_FILTER: TRIALS}) as pubmed,
        FakeRegistry(studies) as registry,
    ):
        site.environment |= {
            "CITESIFT_EUTILS_URL": pubmed.url,
            "CITESIFT_REGISTRY_URL": registry.url,
        }
        try:
            site.start()
            wait_until(lambda: not site.fetch_rows(ACTIVE_JOBS), timeout=300, poll_interval=0.3)
            yield site
        finally:
            site.kill()


def test_every_queued_job_succeeds(upgraded_site):
    assert upgraded_site.fetch_rows("SELECT task, error FROM jobs_job WHERE state != 'done'") == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "SELECT kind, imported FROM screening_source WHERE review_id = 5 AND state = 'done' "
            "ORDER BY id",
            [
                *[("file", 5), ("file", 5), ("file", 3)],
                *[("pubmed", 8), ("pmids", 2), ("registry", 3), ("training", 6)],
            ],
        ),
        ("SELECT count(*) FROM screening_decision WHERE review_id = 5", [(5,)]),
        ("SELECT count(*) FROM screening_citation WHERE pmid = '1008' AND abstract = ''", [(0,)]),
        ("SELECT pool_size FROM screening_review WHERE id = 6 AND restoring_id IS NULL", [(12,)]),
        ("SELECT count(*) FROM experiments_benchmark WHERE summary IS NOT NULL", [(1,)]),
        ("SELECT count(*) FROM experiments_upload WHERE \"table\" != ''", [(2,)]),
        # Two each for reviews 2 and 6. Those of the deleted review 3 are gone.
        ("SELECT count(*) FROM accounts_user WHERE is_placeholder", [(4,)]),
    ],
)
def test_the_jobs_and_migrations_store_their_results(upgraded_site, query, expected):
    assert upgraded_site.fetch_rows(query) == expected


@pytest.mark.parametrize("review_id", [1, 6])
def test_a_pilot_goes_on_and_a_retyped_reason_can_be_merged(upgraded_site, review_id):
    client, review_url = sign_in_client(upgraded_site), f"/reviews/{review_id}/"
    assert "The pilot waits for" in client.get(review_url).text
    assert "a random sample of 2 records, of which 1 was" in client.get(f"{review_url}report/").text
    fields = {"action": "merge", "key": 3, "base_name": "Wrong outcome", "target_key": 1}
    client.post(f"{review_url}settings/reasons/", fields).raise_for_status()
    counts = {
        row["detail"]: row["count"]
        for row in download_csv_rows(client, f"{review_url}report/prisma.csv")
    }
    assert counts["No falls outcome"] == "2"


@pytest.mark.parametrize(("author", "status"), [("owner", 200), ("removed_owner", 404)])
def test_only_a_present_owners_invitation_stays_open(upgraded_site, author, status):
    with closing(upgraded_site.connect_to_database()) as database, database:
        database.execute("UPDATE screening_invitation SET expires_at = '9999-01-01 00:00:00'")
    secrets = json.loads((upgraded_site.database.parent / "invitations.json").read_text())
    assert Client(upgraded_site).get(f"/join/{secrets[author]}/").status_code == status
