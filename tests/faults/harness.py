"""A running site in either mode, with a team of three and a fake PubMed that can block."""

import re
import threading
from contextlib import ExitStack, contextmanager
from html import unescape

import pytest

from screening.reviews.synthetic_records import generate_records
from tests.fakes.pubmed import FakePubMed
from tests.reviews import as_csv
from tests.servers import Postgres, Redis, list_missing_servers
from tests.site import PASSWORD, Client, ServerSite, Site, wait_until

LEASE_SECONDS = "6"
SEARCH_PMIDS = range(1001, 1451)  # three batches
UNFINISHED_SEARCH = "task = 'retrieval.import_pubmed_search' AND state != 'done'"


class BlockingPubMedServer(FakePubMed):
    """After `block_next_batch()`, the first request for the second batch blocks until unblocked."""

    def __init__(self):
        super().__init__({"gout": SEARCH_PMIDS})
        self.is_armed, self.is_blocked, self.is_released = (threading.Event() for _ in range(3))

    def block_next_batch(self):
        self.is_blocked.clear()
        self.is_released.clear()
        self.is_armed.set()

    def unblock_request(self):
        self.is_released.set()

    def create_response(self, request):
        if self.is_armed.is_set() and request.parameters.get("id", "").startswith("1201"):
            self.is_armed.clear()
            self.is_blocked.set()
            self.is_released.wait(120)
        return super().create_response(request)


class Harness:
    def __init__(self, site, pubmed, postgres, redis):
        self.site, self.pubmed, self.postgres, self.redis = site, pubmed, postgres, redis
        self.search_path = site.directory / "search.csv"
        self.search_path.write_bytes(as_csv(generate_records(400)))
        self.ada = site.start().create_administrator()
        self.ada.post("/settings/pubmed/", {"api_key": "0123456789abcdef"})  # raises the rate limit
        self.team = [self.ada, Client(site), Client(site)]
        self.has_team_accounts = False

    def create_team_review(self):
        """Create a review of 400 records, which all three users join, and return its URL."""
        review_url = self.ada.create_review(self.search_path)
        for name, client in zip(("ben", "cy"), self.team[1:], strict=True):
            link = self.create_invitation(review_url)
            client.get(link)
            fields = {} if self.has_team_accounts else build_account_fields(name)
            assert client.post(link, fields).url == review_url
        self.has_team_accounts = True
        return review_url

    def create_invitation(self, review_url):
        page = self.ada.post(f"{review_url}team/invite/", {"role": "reviewer"})
        return re.search(r'value="(http[^"]+/join/[^"]+)"', page.text)[1]

    def start_blocked_import(self):
        """Return the URL of a new review whose import is blocked after its first batch."""
        self.pubmed.block_next_batch()
        review_url = self.ada.post("/reviews/new/", {"title": "Gout"}).url.removesuffix("imports/")
        self.ada.post(f"{review_url}searches/pubmed/", {"query": "gout", "import": "gout"})
        assert self.pubmed.is_blocked.wait(120)
        return review_url

    def get_import_worker_pid(self):
        """Return the process id of the worker that holds the blocked import."""
        (name,) = self.fetch_column(f"SELECT worker FROM jobs_job WHERE {UNFINISHED_SEARCH}")
        return int(name.rpartition(":")[2])

    def check_imported_once(self, review_url):
        wait_until(
            lambda: "450 imported" in self.fetch_text(f"{review_url}imports/"), poll_interval=0.2
        )
        where_clause = f"WHERE review_id = {parse_review_id(review_url)}"
        pmids = self.fetch_column(f"SELECT pmid FROM screening_citation {where_clause}")
        assert sorted(map(int, pmids)) == list(SEARCH_PMIDS)
        assert (
            len(
                self.fetch_column(
                    f"SELECT id FROM screening_event {where_clause} AND kind = 'import'"
                )
            )
            == 1
        )

    def wait_for_ranking(self, review_url):
        wait_until(
            lambda: 'data-ranking="current"' in self.fetch_text(review_url), poll_interval=0.2
        )

    def fetch_text(self, url):
        return unescape(self.ada.get(url).text)

    def fetch_column(self, sql):
        return [value for (value,) in self.site.fetch_rows(sql)]


def build_account_fields(name):
    return {"username": name, "password1": PASSWORD, "password2": PASSWORD}


def parse_review_id(review_url):
    return int(review_url.split("/")[-2])


@contextmanager
def open_harness(directory, *, on_servers, disk=None):
    """If `disk` is given, it holds the data directory and the database, but not the logs."""
    if on_servers and (missing := list_missing_servers()):
        pytest.skip(f"not installed: {' and '.join(missing)}")
    with ExitStack() as stack:
        pubmed = stack.enter_context(BlockingPubMedServer())
        postgres = redis = None
        if on_servers:
            postgres = stack.enter_context(Postgres(fsync=False, parent_directory=disk))
            redis = stack.enter_context(Redis())
            site = ServerSite(directory, postgres.create_database(), redis.url)
        else:
            site = Site(directory)
        site.environment |= {
            "CITESIFT_DATA_DIR": str((disk or directory) / "data"),
            "CITESIFT_EUTILS_URL": pubmed.url,
            "CITESIFT_LEASE_SECONDS": LEASE_SECONDS,
        }
        stack.callback(site.kill)
        yield Harness(site, pubmed, postgres, redis)
