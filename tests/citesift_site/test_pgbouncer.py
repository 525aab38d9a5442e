"""The database backend and a whole site, through a real PgBouncer."""

from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch

import psycopg
import pytest
from django.db import connection, connections, transaction
from django.db.utils import ConnectionHandler

from citesift_site.database_settings import build_postgresql_settings
from citesift_site.migrate import UPGRADE_LOCK_ID, acquire_upgrade_lock
from tests.citesift_site.backups.freeze import run_command
from tests.database_templates import ensure_postgres_template
from tests.servers import PgBouncer
from tests.site import ServerSite, wait_until

pytestmark = [
    pytest.mark.only_on_servers,
    pytest.mark.skipif(not PgBouncer.program, reason="PgBouncer is not installed"),
]
SESSION_COUNT = 3
PARAMETERS_QUERY = """SELECT current_setting('idle_in_transaction_session_timeout'),
    current_setting('lock_timeout'), current_setting('jit')"""


@contextmanager
def replace_default_connection(url):
    original_connection = connections["default"]
    handler = ConnectionHandler({"default": build_postgresql_settings(url, lease_seconds=45)})
    with closing(handler["default"]), patch.object(connections, "settings", handler.settings):
        connections["default"] = handler["default"]
        try:
            yield
        finally:
            connections["default"] = original_connection


def open_server_sessions(url):
    """Leave SESSION_COUNT idle sessions in the pool, none of which CiteSift has used."""
    with ExitStack() as stack:
        for _ in range(SESSION_COUNT):
            stack.enter_context(psycopg.connect(url)).execute("SELECT 1")


@pytest.fixture(params=["direct", "session", "transaction"])
def pool_mode(request, postgres, django_db_blocker):
    """Django's default connection uses this kind of pooling during the test."""
    with ExitStack() as stack:
        server = postgres
        if request.param != "direct":
            server = stack.enter_context(PgBouncer(postgres, request.param))
            open_server_sessions(server.build_url())
        stack.enter_context(django_db_blocker.unblock())
        stack.enter_context(replace_default_connection(server.build_url()))
        yield request.param


def fetch_row(sql, parameters=None):
    with connection.cursor() as cursor:
        return cursor.execute(sql, parameters).fetchone()


def test_every_transaction_has_the_session_parameters(pool_mode):
    server_pids = set()
    for _ in range(SESSION_COUNT):
        with transaction.atomic():
            assert fetch_row(PARAMETERS_QUERY) == ("45s", "20s", "off")
            server_pids.add(fetch_row("SELECT pg_backend_pid()"))
    assert len(server_pids) == (SESSION_COUNT if pool_mode == "transaction" else 1)


@pytest.mark.parametrize("is_in_transaction", [False, True])
def test_rows_are_read_in_chunks_and_streamed_where_possible(pool_mode, is_in_transaction):
    with ExitStack() as stack:
        if is_in_transaction:
            stack.enter_context(transaction.atomic())
        cursor = stack.enter_context(connection.chunked_cursor())
        cursor.execute("SELECT generate_series(1, 10)")
        assert [cursor.fetchmany(1) for _ in range(10)] == [[(n,)] for n in range(1, 11)]
        is_streamed = isinstance(cursor.cursor, psycopg.ServerCursor)
    assert is_streamed == (is_in_transaction or pool_mode == "direct")


def test_a_repeated_query_is_not_prepared(pool_mode):
    for _ in range(20):  # by default psycopg prepares a query at its sixth execution
        assert fetch_row("SELECT count(*) FROM pg_prepared_statements WHERE %s", [True]) == (0,)


def test_the_upgrade_lock_is_held_during_the_upgrade_and_released_after_it(pool_mode, postgres):
    with psycopg.connect(postgres.build_url(), autocommit=True) as replica:

        def is_lock_free():
            try_lock = "SELECT pg_try_advisory_xact_lock(%s)"
            return replica.execute(try_lock, [UPGRADE_LOCK_ID]).fetchone()[0]

        with acquire_upgrade_lock():
            fetch_row("SELECT 1")
            assert not is_lock_free()
        wait_until(is_lock_free, timeout=10)


def test_a_site_is_upgraded_used_and_backed_up_with_transaction_pooling(postgres, tmp_path):
    postgres.create_database("pooled", template=ensure_postgres_template(postgres))
    with PgBouncer(postgres, "transaction") as pgbouncer, ExitStack() as stack:
        open_server_sessions(pgbouncer.build_url("pooled"))
        site = ServerSite(tmp_path, pgbouncer.build_url("pooled"), redis_url="")
        site.environment["DJANGO_SETTINGS_MODULE"] = "tests.site_settings"
        stack.callback(site.kill)
        with site.connect_to_database() as database:  # leaves one migration to apply
            database.execute("DELETE FROM django_migrations WHERE app = 'sessions'")
            database.execute("DROP TABLE django_session")
        client = site.start(services=[]).create_administrator()
        (backup_path,) = (tmp_path / "data" / "backups").iterdir()
        assert str(backup_path) in site.log.read_text()

        review_url = client.post("/reviews/example/").url.removesuffix("imports/")
        citation_id = wait_until(lambda: client.get_next_citation(review_url), poll_interval=0.3)
        for verdict in ("include", "exclude"):
            citation_id = client.post_decision(review_url, citation_id, verdict)
        expected_text = "learnt from 1 include and 1 exclude"
        wait_until(lambda: expected_text in client.get(review_url).text, poll_interval=0.3)
        assert len(client.get(f"{review_url}citations.csv").text.split("\r\n")) == 302
        assert "300 citations, 2 labels" in run_command(site, "backup", tmp_path).stdout
        assert "database failed" not in site.log.read_text()
