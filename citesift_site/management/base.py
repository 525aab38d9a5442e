"""The base class of the management commands that run or back up a site.

`citesift NAME` loads a command before Django is set up, so that `--help` answers at once and
creates no data directory. A command therefore imports models inside `handle`.
"""

from typing import Any

from django.apps import apps
from django.core.management.base import BaseCommand

from citesift_site.cli.main import report_errors


class SiteCommand(BaseCommand):
    requires_system_checks: list[str] = []  # the checks would import every view

    def check_paths(self, options: dict[str, Any]) -> None:
        """Validate path arguments before the settings load, which writes to the data directory."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        from citesift_site.processes import start_django

        self.check_paths(options)
        if not apps.ready:
            start_django()
        return super().execute(*args, **options)

    def run_from_argv(self, argv: list[str]) -> None:
        """Report errors under `django-admin` as they are reported under `citesift`."""
        with report_errors():
            super().run_from_argv(argv)
