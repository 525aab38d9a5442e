"""docker-compose.yml, as Compose reads it, with each service run natively and not in Docker.

Only addresses are changed: host names and ports become loopback ones, and /data a directory.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from screening.reviews.synthetic_records import generate_records
from tests.experiments.runs import IMBALANCE_LAUNCH_URL, SMALL_SETTINGS, generate_labelled_records
from tests.faults.harness import build_account_fields
from tests.reviews import as_csv
from tests.servers import Postgres, find_postgres_program, list_missing_servers
from tests.site import (
    PASSWORD,
    TIMEOUT_SECONDS,
    Client,
    Site,
    find_free_port,
    kill_process_group,
    wait_until,
)

pytestmark = pytest.mark.xdist_group("compose")
ROOT = Path(__file__).resolve().parents[2]
HOST = "citesift.example.org"  # only ever a header's value
SETTINGS = {
    "POSTGRES_PASSWORD": "p@ss/word#1",
    "REDIS_PASSWORD": "p@ss/word#2",
    "CITESIFT_URL": f"https://{HOST}",
}


def run_compose_config(settings):
    if standalone := shutil.which("docker-compose"):
        command = [standalone]
    elif shutil.which("docker") and not subprocess.call(
        ["docker", "compose", "version"], timeout=TIMEOUT_SECONDS
    ):
        command = ["docker", "compose"]
    else:
        pytest.skip("Docker Compose is not installed")
    return subprocess.run(
        [*command, "--env-file", ".env.example", "config", "--format", "json"],
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], "HOME": str(Path.home()), **settings},
        capture_output=True,
        text=True,
        check=False,
        timeout=TIMEOUT_SECONDS,
    )


@pytest.fixture(scope="module")
def services():
    result = run_compose_config(SETTINGS)
    assert result.stderr == ""
    assert result.returncode == 0
    return json.loads(result.stdout)["services"]


class ComposeStack(Site):
    def __init__(self, directory, services, postgres):
        super().__init__(directory)
        self.services, self.log = services, directory / "site.log"
        redis_port = find_free_port()
        self.replacements = {
            "@postgres:": "@127.0.0.1:",
            "//redis:": "//127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "5432": str(postgres.port),
            "6379": str(redis_port),
            "8000": str(self.port),
            "/data": str(directory / "data"),
        }
        programs = [Path(sys.executable).parent, Path(find_postgres_program("pg_isready")).parent]
        self.path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])

    def to_native(self, text):
        return re.sub(
            "|".join(map(re.escape, self.replacements)), lambda m: self.replacements[m[0]], text
        )

    def launch_service(self, name, command=None):
        service, log = self.services[name], "command" if command else name
        image = re.findall(r"(\w+)=(/data\S*)", (ROOT / "Dockerfile").read_text())
        variables = dict(image if "build" in service else []) | service["environment"]
        self.environment = {key: self.to_native(value) for key, value in variables.items()}
        self.environment |= {"PATH": self.path, "PYTHONPATH": str(ROOT)}
        self.command = list(map(self.to_native, command or service["command"]))
        loopback = ["--bind", "127.0.0.1"] if log == "redis" else []
        return self.spawn_command(*loopback, log=self.directory / f"{log}.log")

    def run_in_service(self, name, *command):
        """Run `command` as `docker compose exec` would, and return its exit code and output."""
        return self.launch_service(name, command).wait(120), (
            self.directory / "command.log"
        ).read_text()

    def is_healthy(self, name):
        kind, *check = self.services[name]["healthcheck"]["test"]
        return (
            self.run_in_service(name, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *check)[0]
            == 0
        )


class ProxiedClient(Client):
    """Sends what a TLS proxy would pass on for a browser at `address`."""

    def __init__(self, site, address="192.0.2.1"):
        super().__init__(site)
        self.headers.update({"Host": HOST, "Origin": f"https://{HOST}"})
        self.headers.update({"X-Forwarded-Proto": "https", "X-Forwarded-For": address})
        self.cookie_values = {}

    def request(self, method, url, headers=None, **options):
        """Send cookies by hand, because `requests` withholds secure ones on plain HTTP."""
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookie_values.items())
        proxy_headers = {
            "Cookie": cookies,
            "X-CSRFToken": self.cookie_values.get("citesift_csrf", ""),
        }
        options["allow_redirects"] = False
        response = super().request(method, url, proxy_headers | (headers or {}), **options)
        self.cookie_values |= response.cookies.get_dict()
        location = response.headers.get("Location", "")
        return self.get(location) if location.startswith("/") else response


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    if missing := list_missing_servers():
        pytest.skip(f"not installed: {' and '.join(missing)}")
    postgres_environment = services["postgres"]["environment"]
    with ExitStack() as exit_stack:
        postgres = exit_stack.enter_context(
            Postgres(postgres_environment["POSTGRES_PASSWORD"], fsync=False)
        )
        postgres.create_database(postgres_environment["POSTGRES_DB"])
        stack = ComposeStack(tmp_path_factory.mktemp("compose"), services, postgres)
        exit_stack.callback(kill_process_group, stack.launch_service("redis"))
        assert stack.launch_service("migrate").wait(120) == 0
        assert not stack.is_healthy("worker")
        for name in ("site", "worker", "benchmarks", "sweeper"):
            exit_stack.callback(kill_process_group, stack.launch_service(name))
        link = wait_until(lambda: re.search(r"https://[^/]+(\S+/setup/\S+)", stack.log.read_text()))
        stack.ada = ProxiedClient(stack)
        assert stack.ada.get("/account/setup/guessed/").status_code == 404
        stack.ada.get(link[1])
        assert "My reviews" in stack.ada.post(link[1], build_account_fields("ada")).text
        yield stack


def test_there_is_no_built_in_password(services):
    for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD"):
        result = run_compose_config(SETTINGS | {name: ""})
        assert result.returncode
        assert name in result.stderr


def test_only_the_site_has_a_port_and_all_else_waits_for_one_migration(services):
    ports = [
        (name, p["host_ip"]) for name, service in services.items() for p in service.get("ports", [])
    ]
    assert ports == [("site", "127.0.0.1")]
    assert services["migrate"]["restart"] == "no"
    for name in ("site", "worker", "benchmarks", "sweeper"):
        service = services[name]
        assert service["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        assert [(volume["source"], volume["target"]) for volume in service["volumes"]] == [
            ("data", "/data")
        ]


def test_every_service_passes_its_health_check(stack):
    for name in stack.services.keys() - {"migrate"}:
        wait_until(lambda name=name: stack.is_healthy(name), poll_interval=1)


def test_the_deployment_check_is_clean(stack):
    exit_code, output = stack.run_in_service("site", "citesift", "check", "--deploy")
    assert output == "System check identified no issues (2 silenced).\n"
    assert exit_code == 0


def test_the_services_import_rank_and_benchmark_together(stack):
    ada, file = stack.ada, stack.directory / "search.csv"
    file.write_bytes(as_csv(generate_records(40)))
    review_url = ada.create_review(file)
    citation_id = ada.get_next_citation(review_url)
    for verdict in ("include", "exclude"):
        citation_id = ada.post_decision(review_url, citation_id, verdict)
    wait_until(
        lambda: "learnt from 1 include and 1 exclude" in ada.get(review_url).text, poll_interval=0.2
    )

    page = ada.post(
        IMBALANCE_LAUNCH_URL,
        files={"files": ("a.csv", as_csv(generate_labelled_records(), labels=True))},
    )
    wait_until(lambda: "every 700ms" not in ada.get(page.url).text, poll_interval=0.2)
    run_url = ada.post(IMBALANCE_LAUNCH_URL, {"data": "upload:1", **SMALL_SETTINGS}).url
    wait_until(lambda: ">Finished<" in ada.get(run_url).text, poll_interval=0.3)

    worker_pids = re.findall(
        r'<strong>(\w+)</strong> <span class="hint">\S+:(\d+),', ada.get("/jobs/").text
    )
    niceness = {role: os.getpriority(os.PRIO_PROCESS, int(pid)) for role, pid in worker_pids}
    assert niceness["Benchmarks"] > niceness["Imports"] > niceness["Ranking"]


def test_behind_tls_cookies_are_secure_and_other_hosts_and_origins_are_refused(stack):
    visitor = ProxiedClient(stack)
    page = visitor.get("/account/sign-in/")
    assert page.headers["Strict-Transport-Security"] == "max-age=31536000"
    form = {"username": "ada", "password": PASSWORD}
    foreign_headers = {"Origin": "https://elsewhere.example"}
    assert visitor.post("/account/sign-in/", form, headers=foreign_headers).status_code == 403
    assert "My reviews" in visitor.post("/account/sign-in/", form).text
    assert {cookie.name for cookie in visitor.cookies if cookie.secure} == {
        "citesift_csrf",
        "citesift_session",
    }
    for host in ("elsewhere.example", "localhost"):
        assert visitor.get("/", headers={"Host": host}).status_code == 400
    plain_response = visitor.get("/", headers={"X-Forwarded-Proto": "http"})
    assert plain_response.status_code == 301
    assert plain_response.headers["Location"] == f"https://{HOST}/"


def test_wrong_passwords_lock_out_only_the_address_that_the_proxy_saw(stack):
    def sign_in(address, password):
        visitor = ProxiedClient(stack, address)
        visitor.get("/account/sign-in/")
        return visitor.post("/account/sign-in/", {"username": "ada", "password": password})

    for claimed in range(5):  # the client writes the start of the header, and the proxy its end
        sign_in(f"198.51.100.{claimed}, 192.0.2.66", "wrong")
    assert sign_in("192.0.2.66", PASSWORD).status_code == 429
    assert "My reviews" in sign_in("192.0.2.7", PASSWORD).text
