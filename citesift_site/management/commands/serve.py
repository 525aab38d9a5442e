"""`citesift serve`: migrate, then run the site and, without Redis, its workers."""

import os
from argparse import ArgumentParser
from typing import Any

from citesift_site.cli.main import COMMANDS
from citesift_site.management.base import SiteCommand


class Command(SiteCommand):
    help = COMMANDS["serve"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: this computer only")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
        parser.add_argument(
            "--benchmark-workers",
            type=int,
            default=min(4, max(1, (os.cpu_count() or 2) - 1)),
            metavar="N",
            help="default: one fewer than the cores, at most 4",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from citesift_site.server import lock_data_directory, open_listener, serve_site

        with lock_data_directory(), open_listener(options["host"], options["port"]) as listener:
            serve_site(
                listener,
                host=options["host"],
                benchmark_worker_count=options["benchmark_workers"],
                open_browser=not options["no_browser"],
            )
