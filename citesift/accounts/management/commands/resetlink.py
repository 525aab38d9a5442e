from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from citesift.accounts.actions import build_reset_path
from citesift.accounts.models import User


class Command(BaseCommand):
    help = "Print a one-time link with which someone sets a new password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "--site",
            default=settings.SITE_URL or settings.LAST_SERVED_URL or "http://127.0.0.1:8000",
            help="the site's address (default: %(default)s)",
        )

    def handle(self, *args: Any, **options: Any) -> str:
        user = User.objects.filter(username__iexact=options["username"], is_active=True).first()
        if user is None:
            raise CommandError(f"No active account is called {options['username']!r}.")
        return str(options["site"]).rstrip("/") + build_reset_path(user)
