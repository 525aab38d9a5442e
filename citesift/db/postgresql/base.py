"""Django's PostgreSQL backend, adapted to poolers. Django requires this module's name.

With transaction pooling, each transaction may run in another server session, so nothing may rely
on the state of a session. Django already prepares no statements.
"""

from typing import Any

from django.db.backends.postgresql import base
from psycopg import sql


class DatabaseWrapper(base.DatabaseWrapper):
    is_pooled = False

    def init_connection_state(self) -> None:
        super().init_connection_state()
        with self.wrap_database_errors:
            # A pooler reports a process id of its own invention when the client connects.
            (server_pid,) = self.connection.execute("SELECT pg_backend_pid()").fetchone()
            self.is_pooled = server_pid != self.connection.info.backend_pid
        self.set_session_parameters()

    def set_session_parameters(self) -> None:
        """Apply SESSION_PARAMETERS with SET, because PgBouncer refuses them as start-up options."""
        statements = [
            sql.SQL("SET {} = {}").format(sql.Identifier(name), value)
            for name, value in self.settings_dict["SESSION_PARAMETERS"].items()
        ]
        with self.wrap_database_errors:
            self.connection.execute(sql.SQL("; ").join(statements))

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        super().set_autocommit(autocommit, *args, **kwargs)
        if self.is_pooled and not autocommit:  # a transaction starts, perhaps in a new session
            self.set_session_parameters()

    def chunked_cursor(self) -> Any:
        """Through a pooler, use a server-side cursor only within a transaction."""
        self.close_if_health_check_failed()
        self.ensure_connection()  # sets is_pooled
        if self.is_pooled and not self.in_atomic_block:
            return self.cursor()
        return super().chunked_cursor()
