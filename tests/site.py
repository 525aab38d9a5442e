"""A real CiteSift on loopback, and a signed-in HTTP client for it. Benchmarks use these too."""

import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import requests

PASSWORD = "correct horse battery"
TIMEOUT_SECONDS = 120  # for waits and subprocesses; generous, because tests run in parallel
CITESIFT_COMMAND = (sys.executable, "-c", "import citesift_site.cli.main as c; c.main()")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout=TIMEOUT_SECONDS, poll_interval=0.05):
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if result := condition():
                return result
        time.sleep(poll_interval)
    raise TimeoutError(f"the condition was still false after {timeout} s")


def kill_process_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait(TIMEOUT_SECONDS)


class Site:
    """`citesift serve` with its workers, in a process group of its own."""

    def __init__(self, directory, command=CITESIFT_COMMAND):
        self.directory, self.command = Path(directory), list(command)
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.directory / "serve.log"
        self.environment = os.environ | {
            "CITESIFT_DATA_DIR": str(self.directory / "data"),
            "DJANGO_SETTINGS_MODULE": "citesift_site.settings",
        }
        self.process = None

    def spawn_command(self, *arguments, log):
        with log.open("w") as output:
            return subprocess.Popen(
                [*self.command, *arguments],
                env=self.environment,
                cwd=self.directory,
                stdout=output,
                stderr=subprocess.STDOUT,
                process_group=0,  # in a session of its own, a niced worker would get a full share
            )

    def start(self):
        self.process = self.spawn_command(
            "serve", "--port", str(self.port), "--no-browser", log=self.log
        )

        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            return "is running" in self.log.read_text() and Client(self).get("/healthz").ok

        wait_until(is_ready)
        return self

    def kill(self):
        """Send SIGKILL to the site and all of its workers."""
        if self.process:
            kill_process_group(self.process)
            self.process = None

    @property
    def setup_link(self):
        return re.search(r"http://\S+/setup/\S+", self.log.read_text())[0]

    @property
    def database(self):
        return Path(self.environment["CITESIFT_DATA_DIR"], "citesift.sqlite3")

    def connect_to_database(self):
        return sqlite3.connect(self.database, timeout=20)

    def fetch_rows(self, sql):
        """Run `sql` on the site's database directly, and return the rows."""
        with closing(self.connect_to_database()) as database:
            return database.execute(sql).fetchall()

    def create_administrator(self):
        """Create the first account, "ada", and return a client that is signed in as her."""
        client = Client(self)
        client.get(self.setup_link)
        fields = {"username": "ada", "password1": PASSWORD, "password2": PASSWORD}
        client.post(self.setup_link, fields).raise_for_status()
        return client


class ServerSite(Site):
    """The site on PostgreSQL and Redis, with Celery workers. Each service is a process group."""

    SERVICES = {
        "worker": ["worker", "ranking", "imports"],
        "benchmarks": ["worker", "benchmarks"],
        "sweeper": ["sweeper"],
    }

    def __init__(self, directory, database_url, redis_url, command=CITESIFT_COMMAND):
        super().__init__(directory, command)
        self.environment |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url}
        self.services = {}

    def start(self, services=SERVICES):
        """Start the site and each of `services`, unless it is running."""
        if not self.process:
            super().start()
        for name in services:
            if name not in self.services:
                log = self.directory / f"{name}.log"
                self.services[name] = self.spawn_command(*self.SERVICES[name], log=log)
        return self

    def kill_service(self, name):
        kill_process_group(self.services.pop(name))

    def kill(self):
        super().kill()
        for name in list(self.services):
            self.kill_service(name)

    def connect_to_database(self):
        return psycopg.connect(self.environment["DATABASE_URL"], autocommit=True)


class Client(requests.Session):
    def __init__(self, site):
        super().__init__()
        self.site, self.trust_env = site, False

    def request(self, method, url, headers=None, **options):
        headers = {"X-CSRFToken": self.cookies.get("citesift_csrf", ""), **(headers or {})}
        url = self.site.url + url if url.startswith("/") else url
        return super().request(method, url, headers=headers, timeout=300, **options)

    def upload_file(self, path):
        """Upload `path` into a new review, and return the review's URL."""
        with Path(path).open("rb") as file:
            page = self.post("/reviews/new/", {"title": "A review"}, files={"files": file})
        return page.url.removesuffix("imports/")

    def create_review(self, path):
        review_url = self.upload_file(path)
        wait_until(
            lambda: " imported</strong>" in self.get(f"{review_url}imports/").text,
            poll_interval=0.2,
        )
        return review_url

    def get_next_citation(self, review_url):
        return parse_citation_id(self.get(f"{review_url}screen/abstract/", headers={"X-Deck": "1"}))

    def post_decision(self, review_url, citation_id, verdict):
        """Post a decision as the screening page does, and return the next citation's id."""
        fields = {"citation": citation_id, "stage": "abstract", "verdict": verdict}
        return parse_citation_id(
            self.post(f"{review_url}screen/abstract/", fields, headers={"X-Deck": "1"})
        )


def parse_citation_id(response):
    response.raise_for_status()
    match = re.search(r'data-citation="(\d+)"', response.text)
    return match and int(match[1])
