"""`citesift restore`: read a backup into an empty site."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError
from filelock import FileLock, Timeout

from citesift_site.cli import CommandError
from citesift_site.cli.input_protection import check_path_overlap
from citesift_site.cli.main import COMMANDS
from citesift_site.data_directory import SERVE_LOCK_FILE, ensure_data_directory, list_site_paths
from citesift_site.management.base import SiteCommand


class Command(SiteCommand):
    help = COMMANDS["restore"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a file from `citesift backup`")

    def check_paths(self, options: dict[str, Any]) -> None:
        self.backup_path = Path(options["path"]).expanduser()
        site_paths = list_site_paths(ensure_data_directory())
        check_path_overlap(inputs=[self.backup_path], outputs=site_paths)

    def handle(self, *args: Any, **options: Any) -> str:
        from citesift_site.backups.restore import restore_backup
        from citesift_site.processes import interrupt_on_sigterm

        interrupt_on_sigterm()
        try:
            with FileLock(settings.DATA_DIR / SERVE_LOCK_FILE, blocking=False):
                manifest = restore_backup(self.backup_path)
        except Timeout:
            raise CommandError(
                f"CiteSift is running on {settings.DATA_DIR}. Stop it, or set CITESIFT_DATA_DIR "
                "to a new folder."
            ) from None
        except DatabaseError as error:
            raise CommandError(f"the database failed while restoring: {error}") from error
        return (
            f"Restored the site as of {manifest.written_at}: {manifest.summary}.\n"
            f"Your data is in {settings.DATA_DIR}. Start the site with `citesift serve`."
        )
