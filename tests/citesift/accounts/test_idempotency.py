"""A form that is submitted twice takes effect once."""

from datetime import timedelta
from urllib.parse import urljoin, urlsplit

import pytest
from django.db.models import F
from django.test import Client
from django.urls import resolve
from lxml import html

from citesift.accounts.models import FormSubmission, User
from screening.models import Review
from tests.crawler import build_urls, is_page, parse_html, visit_site_urls
from tests.reviews import build_url, make_user
from tests.sample_site import build_site

CREATING_VIEWS = """
    accounts:tokens screening:create_review screening:create_example screening:restore_archive
    screening:sources screening:source_read_again screening:search_pubmed screening:search_registry
    screening:import_identifiers screening:check_for_new screening:build_training_set
    screening:fill_abstracts screening:invite screening:join screening:reasons screening:label
    experiments:new_imbalance experiments:new_oversampling experiments:new_simulation
    experiments:new_transfer experiments:repeat_benchmark
""".split()  # noqa: SIM905


@pytest.fixture
def client(client, ada):
    client.force_login(ada)
    return client


def create_review(client, title, key="first-page"):
    return client.post("/reviews/new/", {"title": title, "idempotency_key": key})


def advance_clock(**duration):
    """Backdate the stored submissions by `duration`."""
    FormSubmission.objects.update(claimed_at=F("claimed_at") - timedelta(**duration))


def is_idempotent(url):
    return hasattr(resolve(urlsplit(url).path).func, "is_idempotent")


def test_every_rendered_page_has_a_new_key(client):
    pages = [html.fromstring(client.get("/reviews/new/").text) for _ in range(2)]
    (first_key,), (second_key,) = (p.xpath("//*[@name='idempotency_key']/@value") for p in pages)
    assert first_key != second_key


def test_a_repeat_is_redirected_to_the_first_result(client):
    first_url = create_review(client, "Falls").url
    create_review(client, "Gout", key="another-tab")
    assert create_review(client, "Falls").url == first_url
    assert Review.objects.count() == 2


def test_another_key_other_fields_or_another_user_are_no_repeat(client):
    create_review(client, "Falls")
    create_review(client, "Falls", key="reloaded")
    create_review(client, "Gout", key="reloaded")
    client.force_login(make_user("ben"))
    create_review(client, "Gout", key="reloaded")
    assert Review.objects.count() == 4


def test_a_submission_expires_after_ten_minutes(client):
    create_review(client, "Falls")
    advance_clock(minutes=9)
    create_review(client, "Falls")
    assert Review.objects.count() == 1
    advance_clock(minutes=2)
    create_review(client, "Falls")
    assert Review.objects.count() == 2


def test_a_submission_whose_server_died_before_responding_runs_again(client):
    create_review(client, "Falls")
    FormSubmission.objects.update(location="")
    advance_clock(minutes=1)
    create_review(client, "Falls")
    assert Review.objects.count() == 2


def test_a_submission_that_raised_an_error_can_be_repeated_at_once(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Review, "save", lambda *arguments, **options: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            create_review(client, "Falls")
    assert not FormSubmission.objects.exists()
    create_review(client, "Falls")
    assert Review.objects.count() == 1


def test_a_rejected_form_is_rejected_again_with_its_reason(owner, client):
    for _ in range(2):
        assert "This field is required" in create_review(client, "").text
    for _ in range(2):
        fields = {"title": "Wrong", "idempotency_key": "key"}
        page = client.post(build_url("delete_review", owner), fields, follow=True)
        assert page.text.count("so nothing was deleted") == 1


def test_a_repeated_deletion_is_not_answered_with_404(owner, client):
    fields = {"title": owner.review.title, "idempotency_key": "key"}
    for _ in range(2):
        assert client.post(build_url("delete_review", owner), fields).url == "/"
    assert not Review.objects.exists()


def test_a_repeat_creates_no_second_invitation_or_token(client, owner):
    team_url = build_url("team", owner)
    for action_url, page_url, fields, created_rows in (
        (f"{team_url}invite/", team_url, {"role": "owner"}, owner.review.invitations),
        ("/account/tokens/", "/account/tokens/", {"token-name": "script"}, owner.user.tokens),
    ):
        first_response, repeat_response, new_key_response = (
            client.post(action_url, fields | {"idempotency_key": key}) for key in "aab"
        )
        assert 'id="secret"' in first_response.text
        assert repeat_response.url == page_url
        assert 'id="secret"' in new_key_response.text
        assert created_rows.count() == 2


@pytest.mark.slow
def test_the_creating_views_are_idempotent_and_all_their_forms_have_a_key(db):
    token, arguments = build_site()
    urls = build_urls(arguments)
    assert [name for name in CREATING_VIEWS if not is_idempotent(urls[name])] == []

    client = Client(headers={"Authorization": f"Bearer {token}"})
    client.force_login(User.objects.get(username="ada"))
    keyed_urls = set()
    for page_url, response in visit_site_urls(client.get, arguments):
        for form in parse_html(response).forms if is_page(response) else []:
            action_url = urljoin(page_url, form.get("action", ""))
            button_urls = form.xpath(".//@formaction")
            if form.method == "POST" and any(map(is_idempotent, [action_url, *button_urls])):
                assert form.fields.get("idempotency_key"), f"{action_url} on {page_url}"
                keyed_urls.add(action_url)
    assert len(keyed_urls) > len(CREATING_VIEWS)
