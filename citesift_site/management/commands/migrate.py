"""Django's `migrate`, with a lock against concurrent upgrades and a backup before an upgrade."""

from contextlib import nullcontext
from typing import Any

from django.core.management.commands import migrate

from citesift_site.cli.main import report_errors
from citesift_site.migrate import prepare_upgrade
from citesift_site.processes import translate_database_errors


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        is_read_only = options["plan"] or options["check_unapplied"]
        with nullcontext() if is_read_only else prepare_upgrade():
            super().handle(*args, **options)

    def run_from_argv(self, argv: list[str]) -> None:
        with report_errors(), translate_database_errors():
            super().run_from_argv(argv)
