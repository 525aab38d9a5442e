"""`citesift backup`: write the whole site to one file."""

from argparse import ArgumentParser
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db import DatabaseError

from citesift_site.cli import CommandError
from citesift_site.cli.input_protection import check_path_overlap
from citesift_site.cli.main import COMMANDS
from citesift_site.data_directory import ensure_data_directory, list_site_paths
from citesift_site.management.base import SiteCommand


class Command(SiteCommand):
    help = COMMANDS["backup"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path",
            type=Path,
            nargs="?",
            default=Path(),
            help="a new file, or a folder to put one in; default: this folder",
        )

    def check_paths(self, options: dict[str, Any]) -> None:
        path = Path(options["path"]).expanduser()
        if path.is_dir():
            path /= f"citesift-{datetime.now():%Y-%m-%d-%H%M%S}.zip"
        if path.exists():
            raise CommandError(
                f"{path} exists already, and is never replaced. Choose another name."
            )
        if not path.parent.is_dir():
            raise CommandError(f"cannot write {path}: there is no folder {path.parent}.")
        check_path_overlap(inputs=list_site_paths(ensure_data_directory()), outputs=[path])
        self.output_path = path

    def handle(self, *args: Any, **options: Any) -> str:
        from citesift_site.backups.export import write_backup
        from citesift_site.processes import interrupt_on_sigterm

        interrupt_on_sigterm()
        path = self.output_path
        try:
            manifest = write_backup(path)
        except DatabaseError as error:
            raise CommandError(f"no backup was made, since the database failed: {error}") from error
        except OSError as error:
            raise CommandError(f"no backup was made in {path.parent}: {error}") from error
        return f"Wrote and checked {path}: {manifest.summary}."
