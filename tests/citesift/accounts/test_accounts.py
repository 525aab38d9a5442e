import re

import pytest
from django.core.management import call_command
from django.test import Client

from citesift.accounts.first_administrator import get_setup_path
from citesift.accounts.models import User
from tests.reviews import make_user
from tests.site import PASSWORD

pytestmark = pytest.mark.django_db
NEW_USER = {"username": "ada", "password1": PASSWORD, "password2": PASSWORD}


def can_sign_in(client, username, password):
    return (
        client.post("/account/sign-in/", {"username": username, "password": password}).status_code
        == 302
    )


def reset_password(client, link):
    page = client.get(link, follow=True)
    fields = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    return client.post(page.request["PATH_INFO"], fields).status_code == 302


def test_the_setup_link_makes_one_administrator_and_then_stops_working(client):
    link = get_setup_path()
    assert client.post("/account/setup/guess/", NEW_USER).status_code == 404
    assert client.post(link, NEW_USER).status_code == 302
    assert client.post(link, NEW_USER | {"username": "eve"}).status_code == 404
    assert list(User.objects.values_list("username", "is_superuser")) == [("ada", True)]
    assert get_setup_path() == ""


def test_usernames_ignore_letter_case(client, ada):
    assert can_sign_in(client, "Ada", PASSWORD)


def test_five_wrong_passwords_pause_that_name_in_any_spelling(client, ada):
    make_user("ben")
    for name in ["ada", "Ada", "ADA", "aDa", "adA"]:
        assert not can_sign_in(client, name, "wrong")
    locked = client.post("/account/sign-in/", {"username": "ada", "password": PASSWORD})
    assert locked.status_code == 429
    assert "Too many attempts" in locked.text
    assert can_sign_in(client, "ben", PASSWORD)


def test_the_command_prints_a_reset_link_that_works_once(client, ada):
    link = call_command("resetlink", "ADA")
    assert reset_password(client, link)
    client.logout()
    assert not reset_password(client, link)
    assert can_sign_in(client, "ada", "another long phrase")


def test_an_administrator_can_make_a_reset_link(client, ada):
    client.force_login(make_user("root", is_superuser=True))
    page = client.post(f"/account/people/{ada.pk}/reset-link/")
    client.logout()
    assert reset_password(client, re.search(r'value="(http[^"]+)"', page.text)[1])


def test_passwords_are_reset_by_email_only_where_it_is_set_up(client, settings, mailoutbox):
    make_user("ben", email="ben@example.org")
    assert (
        "sends no e-mail" in client.post("/account/forgotten/", {"email": "ben@example.org"}).text
    )
    settings.EMAIL_URL = "memorymail://"
    client.post("/account/forgotten/", {"email": "ben@example.org"})
    (mail,) = mailoutbox
    assert reset_password(client, re.search(r"http\S+", mail.body)[0])


def test_the_administration_pages_open(client, owner):
    client.force_login(make_user("root", is_superuser=True, is_staff=True))
    for page in ("accounts/user", "screening/review", "screening/membership"):
        list_page = client.get(f"/admin/{page}/")
        change_url = re.search(rf'href="(/admin/{page}/\d+/change/)"', list_page.text)[1]
        assert client.get(change_url).status_code == 200
    client.post("/admin/accounts/user/add/", NEW_USER | {"username": "cy"})
    assert User.objects.get(username="cy").check_password(PASSWORD)


def test_one_tick_makes_or_unmakes_an_administrator(client, ada):
    client.force_login(make_user("root", is_superuser=True, is_staff=True))
    ada_client = Client()
    ada_client.force_login(ada)
    for checkbox_fields, expected_statuses in (
        ({"is_superuser": "on"}, [200, 200]),
        ({}, [302, 403]),
    ):
        fields = {"username": "ada", "is_active": "on", **checkbox_fields}
        client.post(f"/admin/accounts/user/{ada.pk}/change/", fields)
        assert [
            ada_client.get(page).status_code for page in ("/admin/", "/jobs/")
        ] == expected_statuses


def test_a_changed_password_is_confirmed(client, ada):
    client.force_login(ada)
    fields = dict.fromkeys(["new_password1", "new_password2"], "another long phrase")
    page = client.post("/account/password/", fields | {"old_password": PASSWORD}, follow=True)
    assert "Your password is changed." in page.text
    assert can_sign_in(client, "ada", "another long phrase")
