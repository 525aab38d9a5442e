"""A Django database backend for PostgreSQL that also works through PgBouncer."""
