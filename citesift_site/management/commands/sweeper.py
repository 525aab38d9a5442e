"""`citesift sweeper`: requeue the jobs whose leases have expired."""

from typing import Any

from citesift_site.cli.main import COMMANDS
from citesift_site.management.base import SiteCommand


class Command(SiteCommand):
    help = COMMANDS["sweeper"]

    def handle(self, *args: Any, **options: Any) -> None:
        from citesift.jobs import heartbeats, leases
        from citesift.jobs.errors import suppress_database_errors
        from citesift_site.processes import install_sigterm_handler, run_periodically

        def run_sweep() -> None:
            leases.release_expired_leases()
            heartbeats.record_heartbeat(heartbeats.SWEEPER_ROLE)

        install_sigterm_handler()
        self.stdout.write("Watching the jobs' leases (Ctrl+C stops it)")
        self.stdout.flush()
        try:
            run_periodically(run_sweep, heartbeats.HEARTBEAT_SECONDS / 2)
        finally:
            with suppress_database_errors():
                leases.requeue_worker_jobs([heartbeats.get_worker_name()])
