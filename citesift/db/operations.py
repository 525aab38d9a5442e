"""Operations that differ between SQLite and PostgreSQL, and that the ORM does not offer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from typing import Any

from django.db import connection, transaction
from django.db.models import BinaryField, Model, QuerySet, TextField

from citesift.db.batches import iterate_batches

ROWS_PER_INSERT = 25


@contextmanager
def open_snapshot() -> Iterator[None]:
    """Open a read transaction that sees the data as of its first query and blocks no writer."""
    database: Any = connection
    if database.in_atomic_block:
        yield
    elif database.vendor == "postgresql":
        with transaction.atomic(), database.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            # The transaction holds no row lock, so it may stay idle while files are copied.
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield
    else:
        database.ensure_connection()
        previous_mode, database.transaction_mode = database.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            database.transaction_mode = previous_mode


def combine_transactions() -> AbstractContextManager:
    """On SQLite, merge the enclosed transactions into one, so that they need one disk sync.

    On PostgreSQL they stay separate, so that each holds its locks briefly.
    """
    return transaction.atomic() if connection.vendor == "sqlite" else nullcontext()


@contextmanager
def acquire_advisory_lock(lock_id: int) -> Iterator[None]:
    """Open a transaction that is serialized with all others that use `lock_id`."""
    with transaction.atomic(savepoint=False):
        if connection.vendor == "postgresql":  # SQLite allows only one writer at a time
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(0, %s)", [lock_id])
        yield


def checkpoint_wal() -> bool:
    """Copy SQLite's WAL into the database file, and return whether all of it was copied.

    A reader of an older snapshot delays this, up to the connection's timeout.
    """
    if connection.vendor != "sqlite":
        return True
    with connection.cursor() as cursor:
        is_blocked, frame_count, copied_count = cursor.execute(
            "PRAGMA wal_checkpoint(TRUNCATE)"
        ).fetchone()
    return not is_blocked or 0 <= frame_count == copied_count  # both are -1 if it did not start


def format_table_columns(table: str, columns: Sequence[str]) -> str:
    quote = connection.ops.quote_name
    return f"{quote(table)} ({', '.join(map(quote, columns))})"


def insert_rows(table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert `rows`, whose values the driver must accept as they are.

    `bulk_create` takes several times as long.
    """
    target = format_table_columns(table, columns)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            # Each statement releases the GIL, and holds the write lock while it waits to regain it.
            placeholders = f"({', '.join(['%s'] * len(columns))})"
            for batch in iterate_batches(rows, ROWS_PER_INSERT):
                sql = f"INSERT INTO {target} VALUES {', '.join([placeholders] * len(batch))}"
                cursor.execute(sql, list(chain.from_iterable(batch)))


def delete_rows(rows: QuerySet) -> None:
    """Delete `rows` in one statement. No other row may refer to them.

    `QuerySet.delete()` would load each row to look for such references.
    """
    rows._raw_delete(rows.db)


def update_statistics(*models: type[Model]) -> None:
    """Refresh PostgreSQL's planner statistics of `models` after a bulk insert.

    Otherwise queries are planned for the old table sizes for up to a minute.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            for model in models:
                fields = model._meta.concrete_fields
                columns = [
                    str(field.column)
                    for field in fields
                    if not isinstance(field, TextField | BinaryField)
                ]
                target = format_table_columns(model._meta.db_table, columns)
                cursor.execute(f"ANALYZE (SKIP_LOCKED) {target}")
