import re

import pytest
from django.test import Client

from tests.citesift_site.backups.freeze import run_command
from tests.fakes.mail import FakeMailServer
from tests.reviews import make_user

NOTICE = "could not be sent to 1 person"


@pytest.fixture
def mail_server(db, settings):
    with FakeMailServer() as server:
        settings.EMAIL_URL = f"smtp://127.0.0.1:{server.port}"
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server


@pytest.fixture
def ben(db):
    return make_user("ben", email="ben@example.org")


@pytest.fixture
def admin_client(db, client):
    client.force_login(make_user("root", is_superuser=True))
    return client


def request_reset(email):
    """Return all that the visitor sees, without the CSRF token and the address that they typed."""
    response = Client().post("/account/forgotten/", {"email": email}, follow=True)
    page = re.sub(r'value="[^"]*"', "", response.text)
    return response.status_code, response.redirect_chain, page


def test_a_link_is_mailed_and_no_administrator_is_alerted(mail_server, ben, admin_client):
    assert request_reset(ben.email) == request_reset("nobody@example.org")
    (message,) = mail_server.messages
    assert "/account/reset/" in message
    assert "could not be sent" not in admin_client.get("/").text


def test_every_visitor_is_told_when_the_mail_server_is_unavailable(mail_server, ben, admin_client):
    mail_server.is_available = False
    response = request_reset(ben.email)
    assert response == request_reset("nobody@example.org")
    assert "No link was sent" in response[2]
    for url in ("/", "/jobs/"):
        assert NOTICE in admin_client.get(url).text
    page = admin_client.get("/account/people/").text
    assert "ben@example.org" in page
    assert "Service not available" in page


def test_a_rejected_message_is_shown_only_to_administrators(mail_server, ben, ada, admin_client):
    mail_server.rejected = {ben.email}
    response = request_reset(ben.email)
    assert response == request_reset("nobody@example.org")
    assert "on its way" not in response[2]
    assert "No such mailbox" in admin_client.get("/account/people/").text
    admin_client.force_login(ada)
    assert "could not be sent" not in admin_client.get("/").text


@pytest.mark.parametrize("remedy", ["reset-link", "dismiss", "sign in", "mail again"])
def test_the_notice_ends_once_the_failure_is_dealt_with(mail_server, ben, admin_client, remedy):
    mail_server.is_available = False
    request_reset(ben.email)
    assert NOTICE in admin_client.get("/").text
    if remedy == "sign in":
        Client().force_login(ben)
    elif remedy == "mail again":
        mail_server.is_available = True
        request_reset(ben.email)
    else:
        admin_client.post(f"/account/people/{ben.pk}/{remedy}/")
    assert "could not be sent" not in admin_client.get("/").text


@pytest.mark.only_on_sqlite
def test_resetlink_prints_the_port_that_the_site_serves_on(site):
    client = site.start().create_administrator()
    link = run_command(site, "resetlink", "ada").stdout.strip()
    assert link.startswith(f"{site.url}/account/reset/")
    assert "Save the password" in client.get(link).text

    site.environment["CITESIFT_URL"] = "https://citesift.example.org"
    assert run_command(site, "resetlink", "ada").stdout.startswith("https://citesift.example.org/")
