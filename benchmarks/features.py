"""Times each feature through each of its interfaces, on a small and a large input.

    python -m benchmarks.features [--sizes 500,10000] [--seed N]

The records are a random sample of the public reviews, so another seed gives an input that nothing
was tuned to. A figure is the processor time of the site and its workers until all the work that the
step caused is done, or that of a command with its start-up. PubMed and the registry are fakes.
A search finds a fifth of the records. Benchmarks and simulations take up to 5,000 of them, on the
smallest grid: benchmarks/imbalance.py and oversampling.py time the whole grids.
"""

import argparse
import csv
import gzip
import os
import random
import resource
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from statistics import median

import django
from lxml import html
from requests import Response

from benchmarks import sites
from citesift.bibliography.exports import EXPORTS, write_file, write_records
from citesift.bibliography.record import Record
from citesift.clients.queries import TRIAL_FILTER
from citesift_site.cli.main import COMMANDS
from tests.fakes.pubmed import FakePubMed
from tests.fakes.registry import FakeRegistry, build_study
from tests.shared_data import DATA
from tests.site import Client, Site

REVIEW_PATH = "/reviews/1/"
DECISION_COUNT = 10
MAX_STUDY_RECORDS = 5000
RECORDS_PER_HIT = 5  # the searches are small because the clients are rate-limited
NO_ACTIVE_JOBS_QUERY = (
    "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running'))"
)
STUDIES: dict[str, dict[str, object]] = {
    "imbalance": {"learners": ["svm"], "balancings": ["rus-35:65"], "folds": 2, "candidates": 1},
    "oversampling": {"representations": ["tfidf"], "learners": ["knn"], "samplers": ["smote"]},
    "simulation": {"starts": 1},
}


class CpuTimer:
    """Records the processor seconds of each feature and interface, on one site."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.seconds: dict[tuple[str, str], float] = {}
        self.process_ids: list[int] = []

    def record_seconds(self, feature: str, interface: str, seconds: float) -> None:
        self.seconds[feature, interface] = seconds
        sites.log_progress(f"{seconds:7.2f}  {feature} ({interface})")

    def get_site_seconds(self) -> float:
        return sum(map(sites.get_cpu_seconds, self.process_ids))

    @contextmanager
    def time_step(self, feature: str, interface: str, repeat_count: int = 1) -> Iterator[None]:
        start_seconds = self.get_site_seconds()
        yield
        sites.wait_for_query(self.site, NO_ACTIVE_JOBS_QUERY, 0.05)
        self.record_seconds(
            feature, interface, (self.get_site_seconds() - start_seconds) / repeat_count
        )

    def run_command(self, *arguments: object) -> float:
        """Run a `citesift` command, and return its processor seconds."""
        start_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [*self.site.command, *map(str, arguments)]
        process = subprocess.run(
            command,
            env=self.site.environment,
            cwd=self.site.directory,
            capture_output=True,
            text=True,
            timeout=sites.TIMEOUT_SECONDS,
        )
        if process.returncode:
            raise RuntimeError(process.stderr)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_seconds

    def time_command(self, feature: str, *arguments: object) -> None:
        self.record_seconds(feature, "command", self.run_command(*arguments))


def iterate_public_records() -> Iterator[Record]:
    """Yield the records of the public reviews, each with its review's name in `notes`."""
    csv.field_size_limit(10**7)
    for path in sorted(DATA.glob("reviews/*.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                texts = {name: row[name] for name in ("title", "abstract", "authors")}
                label = "include" if row["label"] == "1" else "exclude"
                yield Record(**texts, notes=path.name.partition(".")[0], label=label)


def write_inputs(records: list[Record], directory: Path) -> None:
    write_records(directory / "labelled.csv", records[:MAX_STUDY_RECORDS])
    partly_labelled = [
        record if row % 5 == 0 else replace(record, label="") for row, record in enumerate(records)
    ]
    for suffix in EXPORTS:
        write_records(directory / f"search.{suffix}", partly_labelled)
    write_file(
        directory / "classes.csv",
        ["text", "class"],
        ((record.title, record.notes) for record in records[:MAX_STUDY_RECORDS]),
    )
    (directory / "included.txt").write_text("1\n2\n3\n")


def create_clients(site: Site) -> tuple[Client, Client]:
    """Return the administrator's page client and API client, which raise on an error status."""

    def check_status(response: Response, **options: object) -> None:
        if response.status_code != HTTPStatus.LOCKED:  # while a job applies a large change
            response.raise_for_status()

    page_client, api_client = site.create_administrator(), Client(site)
    page_client.post("/settings/pubmed/", {"api_key": site.environment["NCBI_API_KEY"]})
    token_page = html.fromstring(page_client.post("/account/tokens/", {"token-name": "a"}).text)
    token = token_page.get_element_by_id("secret").value
    api_client.headers["Authorization"] = f"Bearer {token}"
    page_client.hooks["response"] = api_client.hooks["response"] = [check_status]
    return page_client, api_client


def post_file(client: Client, url: str, field: str, name: str, **fields: object) -> Response:
    with (client.site.directory / name).open("rb") as file:
        return client.post(url, fields, files={field: file})


def time_imports(timer: CpuTimer, page_client: Client, api_client: Client) -> None:
    for review_id, suffix in enumerate(EXPORTS, 1):
        api_client.post("/api/reviews", json={"title": f"Review {review_id}"})
        feature = f"import {EXPORTS[suffix].label}, merge duplicates, rank"
        with timer.time_step(feature, "API" if review_id == 2 else "page"):
            if review_id == 2:
                post_file(api_client, "/api/reviews/2/imports", "file", f"search.{suffix}")
            else:
                post_file(
                    page_client, f"/reviews/{review_id}/imports/", "files", f"search.{suffix}"
                )
    with timer.time_step("keep a file's decisions", "page"):
        page_client.post(f"{REVIEW_PATH}imports/1/decisions/", {"decisions": "keep"})
    with timer.time_step("keep a file's decisions", "API"):
        api_client.post("/api/reviews/2/imports/2/decisions", json={"decisions": "keep"})
    with timer.time_step("remove an import", "page"):
        page_client.post("/reviews/3/imports/3/remove/")
    with timer.time_step("restore an import", "page"):
        page_client.post("/reviews/3/imports/3/restore/")
    with timer.time_step("delete a review", "page"):
        page_client.post("/reviews/3/delete/", {"title": "Review 3"})


def time_screening(timer: CpuTimer, page_client: Client, api_client: Client) -> None:
    citation_id = page_client.get_next_citation(REVIEW_PATH)
    with timer.time_step("a decision, with the new ranking", "page", DECISION_COUNT):
        for index in range(DECISION_COUNT):
            citation_id = page_client.post_decision(
                REVIEW_PATH, citation_id, sites.VERDICTS[index % 4 == 0]
            )
            sites.wait_for_query(timer.site, NO_ACTIVE_JOBS_QUERY)
    with timer.time_step("a decision, with the new ranking", "API", DECISION_COUNT):
        for index in range(DECISION_COUNT):
            citation_id = api_client.post("/api/reviews/1/next").json()["citation"]["id"]
            label = {"citation_id": citation_id, "verdict": sites.VERDICTS[index % 4 == 0]}
            api_client.post("/api/reviews/1/labels", json=label)
            sites.wait_for_query(timer.site, NO_ACTIVE_JOBS_QUERY)
    with timer.time_step("change to two reviewers", "page"):
        sites.change_settings(page_client, REVIEW_PATH, abstract_reviewers=2)
    with timer.time_step("stop screening", "API"):
        api_client.post("/api/reviews/2/stopping", json={"stopped": True, "early": True})
    with timer.time_step("write an archive", "page"):
        archive = page_client.post(f"{REVIEW_PATH}report/archive/").content
    with timer.time_step("open an archive, and rank", "page"):
        page_client.post("/reviews/from-archive/", files={"archive": ("review.zip", archive)})


def time_searches(timer: CpuTimer, page_client: Client, api_client: Client) -> None:
    review_path = (
        f"/reviews/{api_client.post('/api/reviews', json={'title': 'Searches'}).json()['id']}/"
    )
    with timer.time_step("search PubMed", "page"):
        page_client.post(f"{review_path}searches/pubmed/", {"query": "gout", "import": "gout"})
    timer.time_command("search PubMed", "pubmed", "gout", "--output", "hits.csv")
    training_fields = {"query": "gout", "ratio": 5, "pool_filter": TRIAL_FILTER, "seed": 0}
    with timer.time_step("build a training set of 18", "page"):
        post_file(
            page_client,
            f"{review_path}searches/training/",
            "file",
            "included.txt",
            **training_fields,
        )
    arguments = ["--included", "included.txt", "--ratio", 5, "--output", "set.csv"]
    timer.time_command("build a training set of 18", "pubmed", "gout", *arguments)
    with timer.time_step("search the registry", "page"):
        page_client.post(
            f"{review_path}searches/registry/", {"term": "gout", "import": "Other terms: gout"}
        )


def time_studies(timer: CpuTimer, page_client: Client, api_client: Client) -> None:
    with timer.time_step("upload data for benchmarks", "page"):
        post_file(page_client, "/benchmarks/new/imbalance/", "files", "labelled.csv")
        post_file(page_client, "/benchmarks/new/oversampling/", "table", "classes.csv")
    for study_type, settings in STUDIES.items():
        data, name = (
            ("upload:2", "classes") if study_type == "oversampling" else (["upload:1"], "labelled")
        )
        with timer.time_step(f"{study_type} benchmark", "API"):
            api_client.post(f"/api/benchmarks/{study_type}", json={"data": data, **settings})
        options = [
            f"--{key}={value[0] if isinstance(value, list) else value}"
            for key, value in settings.items()
        ]
        timer.time_command(
            f"{study_type} benchmark",
            "benchmark",
            study_type,
            f"{name}.csv",
            "--output=o",
            *options,
        )
    strategy = {"data": "upload:1", "learner": "svm", "balancing": "rus-35:65", "metric": "auc"}
    with timer.time_step("rank with a strategy", "page"):
        page_client.post("/benchmarks/rank/", strategy | {"review_id": 1})


def time_get_requests(timer: CpuTimer, page_client: Client, api_client: Client) -> None:
    """Time a GET of every URL that the URL patterns and the pages' links lead to."""
    from tests.crawler import is_page, visit_site_urls

    seconds: dict[str, float] = {}

    def fetch_url(url: str) -> Response:
        client = api_client if url.startswith("/api/") else page_client
        start_seconds = timer.get_site_seconds()
        response = client.get(
            url, allow_redirects=False, hooks={"response": raise_for_server_error}
        )
        seconds[url] = timer.get_site_seconds() - start_seconds
        return response

    arguments = {"stage": "abstract", "suffix": "csv", "name": "cells.csv"}
    urls_by_kind: dict[str, list[str]] = {"page": [], "API": [], "download": []}
    for url, response in visit_site_urls(fetch_url, DefaultUrlArguments(arguments)):
        if response.status_code == 200:
            non_page_kind = "API" if url.startswith("/api/") else "download"
            urls_by_kind["page" if is_page(response) else non_page_kind].append(url)
    for kind, urls in urls_by_kind.items():
        slowest = sorted(urls, key=seconds.__getitem__, reverse=True)
        sites.log_progress(
            f"{len(urls)}: "
            + ", ".join(f"{slow_url} {seconds[slow_url]:.2f}" for slow_url in slowest[:6])
        )
        timer.record_seconds("read any address: median", kind, median(map(seconds.get, urls)))
        timer.record_seconds("read any address: slowest", kind, seconds[slowest[0]])


class DefaultUrlArguments(dict[str, object]):
    def __missing__(self, argument: str) -> int:
        return 1


def raise_for_server_error(response: Response, **options: object) -> None:
    if response.status_code >= 500:
        response.raise_for_status()


def time_commands(timer: CpuTimer, page_client: Client, api_client: Client) -> None:
    timer.record_seconds(
        "`--help`, slowest", "command", max(timer.run_command(name, "--help") for name in COMMANDS)
    )
    timer.time_command("convert RIS to CSV", "convert", "search.ris", "--output", "o.csv")
    arguments = ["search.csv", "--dedupe", "--output", "o.xlsx"]
    timer.time_command("convert CSV to Excel, with duplicates", "convert", *arguments)
    timer.time_command("rank", "rank", "search.csv", "--output", "o.csv")
    timer.time_command(
        "simulate", "simulate", "labelled.csv", "--start", "1,2", "--output", "o.csv"
    )
    timer.time_command("health", "health", "ranking")
    timer.time_command("backup", "backup", "backup.zip")
    timer.site.environment["CITESIFT_DATA_DIR"] = str(timer.site.directory / "restored")
    timer.time_command("restore", "restore", "backup.zip")


STEPS: list[Callable[[CpuTimer, Client, Client], None]] = [
    time_imports,
    time_screening,
    time_searches,
    time_studies,
    time_get_requests,
    time_commands,
]


def measure_features(records: list[Record]) -> dict[tuple[str, str], float]:
    hits = dict(enumerate(records[: len(records) // RECORDS_PER_HIT], 1))
    trials = range(100_000, 40_000_000, 50_000)
    with (
        sites.create_site("embedded") as site,
        FakePubMed({"gout": hits, TRIAL_FILTER: trials}, hits) as pubmed,
        FakeRegistry(
            build_study(trial_number, record.title, record.abstract, "gout")
            for trial_number, record in hits.items()
        ) as registry,
    ):
        write_inputs(records, site.directory)
        site.environment |= {
            "CITESIFT_EUTILS_URL": pubmed.url,
            "CITESIFT_REGISTRY_URL": registry.url,
            "NCBI_API_KEY": "0123456789abcdef",
        }
        timer = CpuTimer(sites.start_site(site))
        timer.process_ids = list(sites.get_process_ids(site).values())
        timer.record_seconds("first start, with the workers", "command", timer.get_site_seconds())
        page_client, api_client = create_clients(site)
        for step in STEPS:
            step(timer, page_client, api_client)
    return timer.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="500,10000")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # for the URL patterns
    django.setup()
    records, generator = list(iterate_public_records()), random.Random(options.seed)
    sizes = list(map(int, options.sizes.split(",")))
    runs = [measure_features(generator.sample(records, record_count)) for record_count in sizes]
    header = ["feature", "interface", *(f"{record_count:,} records, s" for record_count in sizes)]
    sites.print_table(header, ([*row, *(f"{run[row]:.2f}" for run in runs)] for row in runs[0]))


if __name__ == "__main__":
    main()
