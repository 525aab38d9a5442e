import csv
import io
import stat
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest
import requests

from citesift_site.site_url import normalize_site_url
from screening.reviews.synthetic_records import generate_records
from tests.reviews import as_csv
from tests.site import TIMEOUT_SECONDS, Site, wait_until


def test_every_acknowledged_decision_survives_kill_9_and_the_ranking_resumes(site, tmp_path):
    site.environment["CITESIFT_LEASE_SECONDS"] = "6"
    (tmp_path / "search.csv").write_bytes(as_csv(generate_records(400)))
    client = site.start().create_administrator()
    review_url = client.create_review(tmp_path / "search.csv")
    acknowledged = {}

    def screen_citations():
        citation_id = client.get_next_citation(review_url)
        with suppress(requests.RequestException):
            while citation_id:
                verdict = "exclude" if len(acknowledged) % 3 else "include"
                next_citation_id = client.post_decision(review_url, citation_id, verdict)
                acknowledged[citation_id], citation_id = verdict, next_citation_id

    reviewer = threading.Thread(target=screen_citations)
    reviewer.start()
    wait_until(lambda: len(acknowledged) >= 40, poll_interval=0.003)
    site.kill()
    reviewer.join(TIMEOUT_SECONDS)
    assert not reviewer.is_alive()

    site.start()  # the same secret key keeps the reviewer signed in
    wait_until(lambda: 'data-ranking="current"' in client.get(review_url).text, timeout=30)
    rows = csv.DictReader(
        io.StringIO(client.get(f"{review_url}citations.csv").content.decode("utf-8-sig"))
    )
    stored = {int(row["citesift_id"]): row["decision"] for row in rows if row["decision"]}
    assert acknowledged.items() <= stored.items()
    assert len(stored) <= len(acknowledged) + 1
    assert (
        f"learnt from {list(stored.values()).count('include')} include"
        in client.get(review_url).text
    )


def test_the_defaults_are_safe_and_a_newer_releases_database_is_refused(pristine_site):
    site = pristine_site
    client = site.start().create_administrator()
    assert stat.S_IMODE((site.directory / "data" / "secret-key").stat().st_mode) == 0o600
    assert "URLconf" not in client.get("/no-such-page/").text
    assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]

    site.kill()
    with closing(site.connect_to_database()) as database, database:
        row = "'jobs', '9999_later', CURRENT_TIMESTAMP"
        database.execute(f"INSERT INTO django_migrations (app, name, applied) VALUES ({row})")
    assert site.spawn_command("--port", str(site.port), "--no-browser", log=site.log).wait(120) == 1
    assert "a newer CiteSift" in site.log.read_text()


def test_the_site_url_is_read_as_a_browser_writes_it():
    assert (
        normalize_site_url(" HTTPS://CiteSift.example.org:443/ ") == "https://citesift.example.org"
    )
    assert normalize_site_url("http://[::1]:8443") == "http://[::1]:8443"


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        ("CITESIFT_URL", "citesift.example.org", "such as https://"),
        ("CITESIFT_URL", "https://example.org/citesift", "with no path"),
        ("DATABASE_URL", "sqlite:///reviews.db", "Unset DATABASE_URL"),
        ("DATABASE_URL", "postgres://ada:secret@127.0.0.1:{port}/none", "the database failed"),
    ],
)
def test_a_wrong_setting_stops_the_start_with_one_line(
    tmp_path, settings, name, value, expected_message
):
    site = Site(tmp_path)
    site.environment[name] = value.format(port=settings.CLOSED_PORT)
    assert site.spawn_command("--port", str(site.port), "--no-browser", log=site.log).wait(120) == 1
    (line,) = site.log.read_text().splitlines()
    assert expected_message in line
    assert "secret" not in line


@pytest.mark.only_on_sqlite
def test_serving_pages_loads_no_learning_library_and_no_unused_driver(site):
    program = """
import sys, django
django.setup()
from django.urls import get_resolver
get_resolver().check()
print(*{"sklearn", "nltk", "numba", "statsmodels", "torch", "psycopg"} & set(sys.modules))
"""  # psycopg cannot be imported on Windows on ARM unless libpq is installed
    loaded = subprocess.check_output(
        [sys.executable, "-c", program], env=site.environment, timeout=TIMEOUT_SECONDS
    )
    assert loaded.split() == []
