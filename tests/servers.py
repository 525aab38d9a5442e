"""Throwaway PostgreSQL, PgBouncer and Redis servers on loopback. Benchmarks use these too."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import psycopg
import redis

from tests.site import TIMEOUT_SECONDS, find_free_port, wait_until


def find_postgres_program(name):
    debian_paths = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return debian_paths[-1] if debian_paths else shutil.which(name)


def list_missing_servers():
    programs = {
        "PostgreSQL": find_postgres_program("initdb"),
        "Redis": shutil.which("redis-server"),
    }
    return [name for name, program in programs.items() if not program]


class Server:
    """Runs within a `with` block. It can be killed and started again, on the same port."""

    account = None  # the user that the server runs as; None for the current user

    def __init__(self, password=None, parent_directory=None):
        self.password, self.port = password or secrets.token_hex(16), find_free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="citesift-server-", dir=parent_directory))
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        log = self.directory / "server.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.build_command(),
                user=self.account,
                cwd=self.directory,
                stdout=output,
                stderr=output,
            )

        def is_ready():
            assert self.process.poll() is None, log.read_text()
            with suppress(psycopg.OperationalError, redis.RedisError):
                return self.is_responding()

        wait_until(is_ready)
        return self

    def stop(self):
        """Stop the server as a crash would, without a checkpoint or a save."""
        self.process.send_signal(self.crash_signal)
        self.process.wait(TIMEOUT_SECONDS)


class Postgres(Server):
    crash_signal = signal.SIGQUIT  # its children end too, and the next start replays the log
    account = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self, password=None, parent_directory=None, *, fsync=True):
        super().__init__(password, parent_directory)
        self.fsync = fsync
        (self.directory / "password").write_text(self.password)
        if self.account:
            for path in (self.directory, self.directory / "password"):
                shutil.chown(path, self.account)
        options = "--username=citesift --pwfile=password --auth=scram-sha-256 --no-sync"
        subprocess.run(
            [find_postgres_program("initdb"), *options.split(), "--locale=C.UTF-8", "data"],
            user=self.account,
            cwd=self.directory,
            stdout=subprocess.DEVNULL,
            check=True,
            timeout=TIMEOUT_SECONDS,
        )

    def build_command(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [find_postgres_program("postgres"), *options, "-c", f"fsync={self.fsync}"]

    def build_url(self, database="postgres"):
        return f"postgres://citesift:{quote(self.password, '')}@127.0.0.1:{self.port}/{database}"

    def is_responding(self):
        with psycopg.connect(self.build_url(), connect_timeout=TIMEOUT_SECONDS):
            return True

    def create_database(self, name=None, template="template1"):
        """Create a copy of the database `template`, by default empty, and return its URL."""
        name = name or f"site_{secrets.token_hex(6)}"
        with psycopg.connect(self.build_url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.build_url(name)


class PgBouncer(Server):
    """Pools the connections to every database of `postgres`, in `pool_mode`."""

    crash_signal = signal.SIGKILL
    account = Postgres.account
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    build_url, is_responding = Postgres.build_url, Postgres.is_responding

    def __init__(self, postgres, pool_mode):
        super().__init__(postgres.password)
        options = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": "users.txt",
            "pool_mode": pool_mode,
            "server_round_robin": 1,  # so that consecutive transactions change sessions
        }
        lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in options.items()]
        (self.directory / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        (self.directory / "users.txt").write_text(f'"citesift" "{self.password}"\n')
        if self.account:
            for path in (self.directory, *self.directory.iterdir()):
                shutil.chown(path, self.account)

    def build_command(self):
        return [self.program, "pgbouncer.ini"]


class Redis(Server):
    crash_signal = signal.SIGKILL

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def build_command(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        return ["redis-server", *options, "--requirepass", self.password]

    def create_client(self):
        return redis.Redis.from_url(self.url)

    def is_responding(self):
        with self.create_client() as client:
            return client.ping()
