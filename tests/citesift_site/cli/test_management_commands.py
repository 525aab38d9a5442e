"""The commands that need Django are management commands, and the others need no database."""

import subprocess
import sys
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command, get_commands

from citesift.jobs.heartbeats import record_heartbeat
from citesift_site.cli import CommandError
from citesift_site.cli.main import COMMANDS, MANAGEMENT_COMMANDS
from tests.citesift_site.backups.freeze import run_command
from tests.site import CITESIFT_COMMAND, TIMEOUT_SECONDS, Site

MANAGE_COMMAND = (sys.executable, str(Path(__file__).parents[3] / "manage.py"))
DJANGO_ADMIN_COMMAND = (sys.executable, "-m", "django")


def test_django_finds_exactly_the_listed_management_commands():
    names = {name for name, app in get_commands().items() if app == "citesift_site"}
    assert names == MANAGEMENT_COMMANDS | {"migrate"}  # which replaces Django's


def test_call_command_checks_heartbeats(db):
    record_heartbeat("imports")
    assert call_command("health", "imports", stdout=StringIO()) == "ok"
    with pytest.raises(CommandError, match=r"from: ranking\.$"):
        call_command("health", "imports", "ranking")


@pytest.mark.parametrize("name", sorted(MANAGEMENT_COMMANDS))
def test_help_shows_only_our_options_and_creates_no_data_directory(tmp_path, name):
    result = run_command(Site(tmp_path, MANAGE_COMMAND), name, "--help")
    assert result.returncode == 0
    assert result.stdout.startswith(f"usage: citesift {name} [-h]")
    assert COMMANDS[name] in result.stdout
    assert "--settings" not in result.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "command",
    [CITESIFT_COMMAND, MANAGE_COMMAND, DJANGO_ADMIN_COMMAND],
    ids=["citesift", "manage.py", "django-admin"],
)
def test_an_error_is_one_line_with_status_1_under_every_entry_point(tmp_path, command):
    result = run_command(Site(tmp_path, command), "worker", "imports")
    assert result.returncode == 1
    assert result.stderr == (
        "citesift: set REDIS_URL first. Without it, `citesift serve` runs its own workers.\n"
    )


def test_a_command_on_files_loads_no_django_and_creates_no_data_directory(tmp_path):
    (tmp_path / "in.csv").write_text("title\nA trial\n")
    program = "import sys, citesift_site.cli.main as m; m.main(); sys.exit('django' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", program, "convert", "in.csv", "--output", "out.csv"],
        env=Site(tmp_path).environment | {"PYTHONPATH": str(Path(MANAGE_COMMAND[1]).parent)},
        cwd=tmp_path,
        check=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
