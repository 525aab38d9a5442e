"""`citesift worker`: run Celery workers for a site that has Redis."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from citesift_site.cli import CommandError
from citesift_site.cli.main import COMMANDS
from citesift_site.management.base import SiteCommand


class Command(SiteCommand):
    help = COMMANDS["worker"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "queues", nargs="+", metavar="LANE", help="ranking, imports or benchmarks"
        )
        parser.add_argument(
            "--concurrency", type=int, default=1, metavar="N", help="processes a lane; default: 1"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from citesift.jobs.models import Queue
        from citesift_site.processes import install_sigterm_handler, run_periodically
        from citesift_site.workers import WorkerPool

        queues, concurrency = options["queues"], options["concurrency"]
        if not settings.REDIS_URL:
            raise CommandError(
                "set REDIS_URL first. Without it, `citesift serve` runs its own workers."
            )
        if unknown_queues := set(queues) - set(Queue.values):
            raise CommandError(f"{unknown_queues.pop()!r} is not one of {', '.join(Queue.values)}.")
        if concurrency < 1:
            raise CommandError("--concurrency must be at least 1.")
        install_sigterm_handler()
        pool = WorkerPool(queues * concurrency)
        self.stdout.write(f"Working on {', '.join(queues)} (Ctrl+C stops it)")
        self.stdout.flush()
        try:
            run_periodically(pool.replace_dead_workers, 1)
        finally:
            pool.stop_workers()
