"""The site stores a visitor's address only while it can count towards a lockout."""

from datetime import timedelta
from importlib import import_module

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.apps import apps
from django.utils import timezone

from citesift_site.cleanup import run_cleanup
from tests.site import PASSWORD


def post_sign_in(client, username, password):
    return client.post("/account/sign-in/", {"username": username, "password": password})


def test_a_sign_in_leaves_no_address(ada, client):
    post_sign_in(client, "ada", "wrong")
    assert post_sign_in(client, "ada", PASSWORD).status_code == 302
    for model in (AccessAttempt, AccessFailureLog, AccessLog):
        assert not model.objects.exists()


def test_a_failed_attempt_is_deleted_once_its_lockout_period_has_passed(ada, client):
    for username in ("ada", "ben"):
        post_sign_in(client, username, "wrong")
    expired_time = timezone.now() - timedelta(minutes=16)
    AccessAttempt.objects.filter(username="ada").update(attempt_time=expired_time)
    run_cleanup()
    assert [attempt.username for attempt in AccessAttempt.objects.all()] == ["ben"]


def test_the_upgrade_deletes_the_log_of_the_first_release(db):
    AccessLog.objects.create(username="ada", ip_address="192.0.2.1")
    migration = import_module("citesift.accounts.migrations.0005_delete_sign_in_log")
    migration.Migration.operations[0].code(apps, None)
    assert not AccessLog.objects.exists()
