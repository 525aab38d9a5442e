import sqlite3
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import connection
from filelock import FileLock

from citesift.db import write_queue
from citesift.db.write_queue import WRITE_QUEUE_LOCK_FILE, WriteQueue
from screening.core import transactions
from screening.decisions.assignment import assign_next_citation
from tests.site import wait_until

pytestmark = pytest.mark.only_on_sqlite


def begin_transaction(database):
    context = {"connection": SimpleNamespace(connection=database)}
    WriteQueue()(lambda sql, *_: database.execute(sql), "BEGIN IMMEDIATE", None, False, context)


def test_a_waiting_writer_goes_before_a_jobs_next_transaction(tmp_path, monkeypatch):
    monkeypatch.setattr(write_queue, "MAX_WAIT_SECONDS", 60)
    statements = []

    def write_row(database, name):
        begin_transaction(database)
        database.execute("INSERT INTO writes VALUES (?)", [name])

    def write_decision():
        with closing(sqlite3.connect(tmp_path / "db", 60)) as database, database:
            database.set_trace_callback(statements.append)
            write_row(database, "decision")

    with closing(sqlite3.connect(tmp_path / "db", 60)) as job:
        job.executescript("PRAGMA journal_mode=WAL; CREATE TABLE writes (name)")
        write_row(job, "first batch")
        (reviewer := threading.Thread(target=write_decision)).start()
        wait_until(lambda: "BEGIN IMMEDIATE" in statements)
        job.commit()
        write_row(job, "second batch")
        job.commit()
        reviewer.join()
        names = [name for (name,) in job.execute("SELECT name FROM writes")]
    assert names == ["first batch", "decision", "second batch"]


def test_a_frozen_waiter_blocks_nobody_for_long(settings, monkeypatch):
    monkeypatch.setattr(write_queue, "MAX_WAIT_SECONDS", 0.01)
    lock = FileLock(settings.DATA_DIR / WRITE_QUEUE_LOCK_FILE)
    with lock, closing(sqlite3.connect(":memory:")) as database:
        begin_transaction(database)
        assert database.in_transaction


def test_the_sites_connections_have_one_queue(db):
    write_queue.install_write_queue(connection)
    assert [type(wrapper) for wrapper in connection.execute_wrappers] == [WriteQueue]


@pytest.mark.parametrize(
    ("is_screening", "item_seconds", "expected_size"),
    [(True, 1e-6, 1000), (True, 2.5e-4, 100), (True, 1, 50), (False, 2.5e-4, 800)],
)
def test_batches_adapt_to_the_cost_of_an_item_and_shrink_while_someone_screens(
    owner, monkeypatch, is_screening, item_seconds, expected_size
):
    if is_screening:
        assign_next_citation(member=owner, stage="abstract")
    items, sizes = [], []
    clock = SimpleNamespace(perf_counter=lambda: len(items) * item_seconds)
    monkeypatch.setattr(transactions, "time", clock)
    for batch in transactions.iterate_throttled_batches(range(5000), 1000):
        items += batch
        sizes.append(len(batch))
    assert items == list(range(5000))
    assert sizes[-2] == expected_size
