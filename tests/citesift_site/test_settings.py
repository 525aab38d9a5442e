"""What the environment variables make of Django's settings."""

from contextlib import closing

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db.utils import ConnectionHandler
from django.http import HttpResponse
from django.middleware.security import SecurityMiddleware

from citesift_site.database_settings import build_database_settings
from tests.environment import load_settings


@pytest.mark.parametrize(
    "url", ["", "sqlite://", "sqlite:///", "sqlite:///{directory}/citesift.sqlite3"]
)
def test_a_sqlite_url_may_name_the_data_directorys_database(tmp_path, url):
    database_settings = build_database_settings(url.format(directory=tmp_path), tmp_path, 60)
    assert database_settings["NAME"] == tmp_path / "citesift.sqlite3"


@pytest.mark.parametrize(
    "url",
    [
        "sqlite:///db.sqlite3",
        "sqlite:////srv/db.sqlite3",
        "sqlite://db",
        "SQLITE:db",
        "sqlite://:memory:",
    ],
)
def test_any_other_sqlite_path_is_refused_with_the_path_of_the_data(tmp_path, url):
    with pytest.raises(ImproperlyConfigured, match=f"always {tmp_path}/citesift.sqlite3"):
        build_database_settings(url, tmp_path, 60)


@pytest.mark.parametrize("url", ["mysql://ada:secret@127.0.0.1/db", "/srv/db.sqlite3", ":memory:"])
def test_a_url_of_no_supported_database_is_refused(tmp_path, url):
    with pytest.raises(ImproperlyConfigured, match="must start with postgres://"):
        build_database_settings(url, tmp_path, 60)


def test_sqlite_flushes_the_drives_cache(tmp_path, django_db_blocker):
    handler = ConnectionHandler({"default": build_database_settings("", tmp_path, 60)})
    expected = {"journal_mode": "wal", "synchronous": 2, "fullfsync": 1, "checkpoint_fullfsync": 1}
    with django_db_blocker.unblock(), closing(handler["default"]) as database:
        cursor = database.cursor()
        actual = {name: cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in expected}
    assert actual == expected


@pytest.mark.parametrize(
    ("scope", "expected_header"),
    [
        ("", "max-age=31536000"),
        ("subdomains", "max-age=31536000; includeSubDomains"),
        ("preload", "max-age=31536000; includeSubDomains; preload"),
    ],
)
def test_hsts_covers_more_than_the_host_only_on_request(settings, rf, scope, expected_header):
    loaded = load_settings(CITESIFT_URL="https://citesift.example.org", CITESIFT_HSTS=scope)
    for name, value in loaded.items():
        if name.startswith("SECURE_"):
            setattr(settings, name, value)
    response = SecurityMiddleware(lambda request: HttpResponse())(rf.get("/", secure=True))
    assert response["Strict-Transport-Security"] == expected_header


def test_an_unknown_hsts_scope_is_refused():
    with pytest.raises(ImproperlyConfigured, match="CITESIFT_HSTS is 'yes'"):
        load_settings(CITESIFT_HSTS="yes")
