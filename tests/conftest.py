import gc
import os
import shutil
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import pytest
from django.conf import settings
from hypothesis import is_hypothesis_test

from screening.reviews.synthetic_records import generate_records
from tests.database_templates import (
    copy_sqlite_database,
    ensure_postgres_template,
    ensure_sqlite_template,
    install_sqlite_template,
)
from tests.reviews import make_review, make_user
from tests.servers import Postgres, Redis, list_missing_servers
from tests.shared_data import needs_data
from tests.site import PASSWORD, ServerSite, Site

IN_MEMORY_DATABASE_URI = "file:memorydb_default?mode=memory&cache=shared"  # Django's, in tests
# A test that uses one of these fixtures starts processes, so `make test-fast` leaves it out.
SLOW_FIXTURES = {"site", "open_site", "postgres", "browser"}
# It also leaves out these paths, to finish within a minute on two cores.
SLOW_PATHS = (
    "tests/browser/",
    "tests/citesift/clients/",
    "tests/citesift/ml/",
    "tests/citesift_site/backups/",
    "tests/citesift_site/cli/",
    "tests/citesift_site/test_access.py",
    "tests/citesift_site/test_query_counts.py",
    "tests/experiments/",
    "tests/faults/",
    "tests/screening/archive/",
    "tests/screening/citations/test_downloads.py",
    "tests/screening/core/test_compiled_queries.py",
    "tests/screening/decisions/test_base_state.py",
    "tests/screening/decisions/test_blinding.py",
    "tests/screening/imports/test_identified_counts.py",
    "tests/screening/reports/test_methods_text.py",
    "tests/screening/retrieval/",
    "tests/screening/stopping/",
    "tests/screening/test_histories.py",
    "tests/screening/test_registries.py",
    "tests/security/",
)


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="leave out the slow tests")


def pytest_ignore_collect(collection_path, config):
    """With --fast, do not even import SLOW_PATHS. None leaves the decision to other plugins."""
    if config.getoption("fast") and collection_path in {config.rootpath / p for p in SLOW_PATHS}:
        return True
    return None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Exempt the imported modules from garbage collection, which would scan them many times."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_selected(item)])
    # Tests that start a site take longest, and at the end they would leave other workers idle.
    items[:] = sorted(filter(is_selected, items), key=lambda i: "open_site" not in i.fixturenames)


def is_slow(item):
    if needs_data.mark in item.iter_markers() or is_hypothesis_test(item.function):
        return True
    return bool(item.get_closest_marker("slow")) or not SLOW_FIXTURES.isdisjoint(item.fixturenames)


def is_selected(item):
    """Return whether `item` runs. On PostgreSQL, only the tests that use a database do."""
    if item.config.getoption("fast") and is_slow(item):
        return False
    if not settings.ON_SERVERS:
        return not item.get_closest_marker("only_on_servers")
    if item.get_closest_marker("only_on_sqlite"):
        return False
    if item.get_closest_marker("only_on_servers"):
        return True
    fixtures = {"db", "transactional_db", "site", "open_site"}
    return bool(fixtures & set(item.fixturenames) or item.get_closest_marker("django_db"))


def pytest_sessionfinish(session):
    """With CITESIFT_NO_SKIPS, as in CI, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CITESIFT_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, and CITESIFT_NO_SKIPS forbids that.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def ada(db):
    return make_user("ada")


@pytest.fixture
def owner(ada, client):
    """Ada's membership of a review of 30 invented records. `client` is signed in as her."""
    client.force_login(ada)
    return make_review(ada, generate_records(30, include_fraction=0.3))


@pytest.fixture(scope="session")
def postgres():
    """One server for the whole run. `create_database()` returns an empty database's URL."""
    if missing := list_missing_servers():
        pytest.skip(f"not installed: {' and '.join(missing)}")
    with Postgres(fsync=False) as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, django_db_use_migrations):
    """Start the test database as a copy of the template, so that no migration is left to apply."""
    database_settings = settings.DATABASES["default"]
    with closing(sqlite3.connect(IN_MEMORY_DATABASE_URI, uri=True)) as in_memory_database:
        if settings.ON_SERVERS:
            server = request.getfixturevalue("postgres")
            database_settings |= {"PORT": server.port, "PASSWORD": server.password}
            database_settings["TEST"]["TEMPLATE"] = ensure_postgres_template(server)
        elif django_db_use_migrations:
            copy_sqlite_database(ensure_sqlite_template(), in_memory_database)
        yield


@pytest.fixture(scope="session")
def open_site(request):
    """`with open_site(directory) as site` yields an unstarted site on this run's database.

    Its database is migrated and its password hasher is fast, unless `is_pristine` is set.
    """

    @contextmanager
    def open_unstarted_site(directory, *, is_pristine=False):
        with ExitStack() as stack:
            if postgres:
                template = "template1" if is_pristine else ensure_postgres_template(postgres)
                database_url = postgres.create_database(template=template)
                site = ServerSite(directory, database_url, stack.enter_context(Redis()).url)
            else:
                site = Site(directory)
                if not is_pristine:
                    install_sqlite_template(site)
            if not is_pristine:
                site.environment["DJANGO_SETTINGS_MODULE"] = "tests.site_settings"
            stack.callback(site.kill)
            yield site

    postgres = settings.ON_SERVERS and request.getfixturevalue("postgres")
    return open_unstarted_site


@pytest.fixture
def site(open_site, tmp_path):
    """A real site that is not started yet, so that a test can change its environment first."""
    with open_site(tmp_path) as site:
        yield site


@pytest.fixture
def pristine_site(open_site, tmp_path):
    """Like `site`, but as a user first runs it: with no tables, and with the default settings."""
    with open_site(tmp_path, is_pristine=True) as site:
        yield site


@pytest.fixture
def browser():
    """Debian's Chromium. Its event loop rules out the ORM, so pair it with `site`, not `db`."""
    path = (
        os.environ.get("CITESIFT_CHROMIUM")
        or shutil.which("chromium-headless-shell")  # starts in a third of the processor time
        or shutil.which("chromium")
    )
    if not path:
        pytest.skip("Chromium is not on PATH, and CITESIFT_CHROMIUM is not set")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def new_page(browser):
    """Open a page with its own cookies. A script error or a CSP violation fails the test."""
    errors = []

    def record_console_error(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            errors.append(message.text)

    def open_page(**options):
        page = browser.new_context(**options).new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", record_console_error)
        return page

    yield open_page
    assert errors == []


@pytest.fixture
def sign_in():
    def sign_in_page(page, site, username="ada"):
        page.goto(site.url)
        page.get_by_label("Username").fill(username)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(f"{site.url}/")
        return page

    return sign_in_page
