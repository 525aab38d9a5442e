"""The site's own settings, on a temporary data directory."""

import atexit
import os
import shutil
import socket
import tempfile

os.environ["CITESIFT_DATA_DIR"] = tempfile.mkdtemp(prefix="citesift-test-")
atexit.register(shutil.rmtree, os.environ["CITESIFT_DATA_DIR"], ignore_errors=True)
for name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL", "CITESIFT_URL"):
    os.environ.pop(name, None)
# No test may reach the real services, so they default to a port that this process has bound and
# does not listen on. It refuses every connection. Fake servers override these URLs.
_reserved_socket = socket.socket()
_reserved_socket.bind(("127.0.0.1", 0))
atexit.register(_reserved_socket.close)
CLOSED_PORT = _reserved_socket.getsockname()[1]
for name in ("CITESIFT_EUTILS_URL", "CITESIFT_REGISTRY_URL"):
    os.environ[name] = f"http://127.0.0.1:{CLOSED_PORT}/"

# tests/conftest.py then starts PostgreSQL, and gives real sites Redis and Celery workers.
ON_SERVERS = bool(os.environ.get("CITESIFT_TEST_SERVERS"))
if ON_SERVERS:
    os.environ["DATABASE_URL"] = f"postgres://citesift@127.0.0.1:{CLOSED_PORT}/citesift"

from citesift_site.settings import *  # noqa: E402, F403

os.environ.pop("DATABASE_URL", None)
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
