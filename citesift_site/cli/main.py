"""The entry point of `citesift` and `manage.py`. Any command not in COMMANDS is Django's."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from citesift import __version__
from citesift.bibliography.record import CitationError
from citesift_site.cli import CommandError

COMMANDS = {
    "serve": "start the site and its workers (the default)",
    "rank": "rank a file's unlabelled records, learning from its labelled ones",
    "simulate": "replay the screening of a fully labelled file",
    "convert": "read any exports and write one CSV, RIS or XLSX file",
    "pubmed": "download a PubMed search, or build a training set from it",
    "benchmark": "compare classifiers and class-imbalance remedies on labelled files",
    "backup": "write the whole site to one file, also while it runs",
    "restore": "read a backup into an empty site",
    "worker": "run Celery workers (needs REDIS_URL)",
    "sweeper": "take jobs back from Celery workers that have gone silent",
    "health": "check that this machine's workers are alive",
}
# These are in citesift_site/management/commands. The others need neither Django nor a database.
MANAGEMENT_COMMANDS = {"serve", "backup", "restore", "worker", "sweeper", "health"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "citesift_site.settings")
    arguments = sys.argv[1:]
    if not arguments or (
        arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")
    ):
        arguments = ["serve", *arguments]
    if arguments[0] not in COMMANDS and not arguments[0].startswith("-"):
        from django.core.management import execute_from_command_line

        execute_from_command_line(["citesift", *arguments])
        return

    options = build_parser(arguments[0]).parse_args(arguments)
    with report_errors():
        options.run(options)


@contextmanager
def report_errors() -> Iterator[None]:
    """Exit with one line and status 1 on an expected error, and with status 130 on Ctrl+C."""
    try:
        yield
    except (CommandError, CitationError) as error:
        sys.exit(f"citesift: {error}")
    except OSError as error:
        sys.exit(f"citesift: {error.filename or 'error'}: {error.strerror or error}")
    except KeyboardInterrupt:
        sys.exit(130)


def build_parser(command_name: str) -> argparse.ArgumentParser:
    """Return a parser that lists every command, and has the arguments of `command_name` only."""
    parser = argparse.ArgumentParser(
        prog="citesift",
        description="Systematic-review screening with a ranking that learns from every decision.",
        epilog="`citesift help` lists the commands for administrators, such as changepassword.",
    )
    parser.add_argument("--version", action="version", version=f"CiteSift {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == command_name and name in MANAGEMENT_COMMANDS:
            add_management_command(subparser, name)
        elif name == command_name:
            module = import_module(f"citesift_site.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def add_management_command(parser: argparse.ArgumentParser, name: str) -> None:
    from django.core.management import load_command_class

    management_command: Any = load_command_class("citesift_site", name)
    management_command.add_arguments(parser)
    # `execute` reads the two colour options, which Django's own parser would have added.
    parser.set_defaults(no_color=False, force_color=False)
    parser.set_defaults(run=lambda options: management_command.execute(**vars(options)))
