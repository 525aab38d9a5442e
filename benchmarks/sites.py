"""Helpers for the benchmarks of a running site: start-up, input pools, the peer and output."""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from lxml import html

from tests.fakes.pubmed import FakePubMed
from tests.fakes.registry import FakeRegistry
from tests.servers import Postgres, Redis
from tests.shared_data import SHARED
from tests.site import PASSWORD, Client, ServerSite, Site, wait_until

YARDSTICKS = SHARED / "yardsticks"
MODES = {"embedded": "SQLite", "server": "PostgreSQL"}
VERDICTS = ["exclude", "include"]
TIMEOUT_SECONDS = 900
POLL_INTERVAL_SECONDS = 0.02  # as in the peer's script
IMPORTED_QUERY = "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM screening_source WHERE state != 'done')"
RANKED_QUERY = """SELECT 1 FROM screening_ranking k JOIN screening_review r ON r.id = k.review_id
            WHERE k.revision = r.revision"""
IDLE_QUERY = """SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM jobs_job
          WHERE lane != 'benchmarks' AND state IN ('queued', 'running'))"""


def add_modes_argument(parser: argparse.ArgumentParser, default: Sequence[str]) -> None:
    parser.add_argument(
        "--modes",
        nargs="+",
        choices=MODES,
        default=default,
        help="server: PostgreSQL, Redis and Celery workers (default: %(default)s)",
    )


@contextmanager
def create_site(mode: str, pubmed: FakePubMed | None = None) -> Iterator[Site]:
    """Yield a site that is not yet started, on loopback and in a temporary directory."""
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        if mode == "server":
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            site: Site = ServerSite(directory, postgres.create_database(), redis.url)
        else:
            site = Site(directory)
        site.environment |= {
            "CITESIFT_EUTILS_URL": (pubmed or stack.enter_context(FakePubMed({}))).url,
            "CITESIFT_REGISTRY_URL": stack.enter_context(FakeRegistry([])).url,
        }
        stack.callback(site.kill)
        yield site


def start_site(site: Site) -> Site:
    """Start `site`, and return it once its workers have loaded their libraries and are idle."""
    site.start()
    wait_for_query(site, "SELECT 1 FROM jobs_worker WHERE role != 'sweeper' LIMIT 1 OFFSET 2")

    def are_idle() -> bool:
        start_seconds = sum(map(get_cpu_seconds, process_ids))
        time.sleep(1.5)
        return sum(map(get_cpu_seconds, process_ids)) - start_seconds < 0.1

    process_ids = get_process_ids(site).values()
    wait_until(are_idle)
    return site


def wait_for_query(site: Site, query: str, poll_interval: float = POLL_INTERVAL_SECONDS) -> None:
    """Poll the database until `query` returns a row. Raises RuntimeError if a job fails.

    The peer's script also polls the database, which puts no load on the web process.
    """

    def has_rows() -> bool:
        for (error,) in database.execute("SELECT error FROM jobs_job WHERE state = 'failed'"):
            raise RuntimeError(f"A job failed: {error}")
        return bool(database.execute(query).fetchall())

    with closing(site.connect_to_database()) as database:
        wait_until(has_rows, TIMEOUT_SECONDS, poll_interval)


@contextmanager
def generate_pool(record_count: int) -> Iterator[Path]:
    csv.field_size_limit(10**7)
    with tempfile.TemporaryDirectory() as directory:
        pool_path = Path(directory, "pool.csv")
        command = [sys.executable, YARDSTICKS / "make_pool.py", str(record_count), pool_path]
        subprocess.run(command, check=True, timeout=TIMEOUT_SECONDS)
        yield pool_path


def read_verdicts(pool_path: Path) -> dict[int, str]:
    """Map citation ids to verdicts. A new database numbers citations from 1 in file order."""
    with pool_path.open(encoding="utf-8", newline="") as file:
        return {
            citation_id: VERDICTS[int(row["answer"])]
            for citation_id, row in enumerate(csv.DictReader(file), 1)
        }


def time_peer(python: str | None, pool_path: Path) -> dict[str, float]:
    script = YARDSTICKS / "time_asreview.py"
    return json.loads(subprocess.check_output([python, script, pool_path])) if python else {}


def get_process_ids(site: Site) -> dict[str, int]:
    """Map "web" and each worker's role to a process id."""
    workers = site.fetch_rows("SELECT role, name FROM jobs_worker")
    return {"web": site.process.pid} | {
        role: int(name.rpartition(":")[2]) for role, name in workers
    }


def get_cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def get_peak_megabytes(pid: int) -> float:
    """Return the peak resident set size of process `pid`."""
    match = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024e-6 if match else 0  # a process that has just exited has no VmHWM


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def log_progress(text: str) -> None:
    """Print `text` to stderr, so that stdout holds only the result table."""
    print(text, file=sys.stderr, flush=True)


def change_settings(owner: Client, review_path: str, **changes: object) -> None:
    page = html.fromstring(owner.get(f"{review_path}settings/").text)
    (form,) = (form for form in page.forms if "abstract_reviewers" in form.fields)
    fields = dict(form.form_values()) | changes
    response = owner.post(f"{review_path}settings/", fields)
    if keys := html.fromstring(response.text).xpath("//*[@name='confirmed']/@value"):
        response = owner.post(f"{review_path}settings/", fields | {"confirmed": keys[0]})
    if "are saved" not in response.text:
        raise RuntimeError(f"The settings form rejected these changes: {changes}")


def invite_reviewer(owner: Client, review_path: str, username: str) -> Client:
    page = owner.post(f"{review_path}team/invite/", {"role": "reviewer"})
    client = Client(owner.site)
    link = re.findall(r"http://\S+/join/[\w-]+/", page.text)[0]
    client.get(link)
    fields = {"username": username, "password1": PASSWORD, "password2": PASSWORD}
    client.post(link, fields).raise_for_status()
    return client
