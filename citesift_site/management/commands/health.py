"""`citesift health`: check this host's heartbeats, for a container's health check or a monitor."""

import socket
from argparse import ArgumentParser
from typing import Any

from citesift_site.cli import CommandError
from citesift_site.cli.main import COMMANDS
from citesift_site.management.base import SiteCommand


class Command(SiteCommand):
    help = COMMANDS["health"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "roles", nargs="+", metavar="ROLE", help="ranking, imports, benchmarks or sweeper"
        )

    def handle(self, *args: Any, **options: Any) -> str:
        from citesift.jobs.heartbeats import get_live_workers
        from citesift_site.processes import translate_database_errors

        local_workers = get_live_workers().filter(name__startswith=f"{socket.gethostname()}:")
        with translate_database_errors():
            live_roles = set(local_workers.values_list("role", flat=True))
        if missing_roles := sorted(set(options["roles"]) - live_roles):
            raise CommandError(f"no sign of life on this machine from: {', '.join(missing_roles)}.")
        return "ok"
