"""Each test goes through all URLs or all forms, so that it covers a new page too."""

from collections import defaultdict
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from urllib.parse import urljoin
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client

from citesift.accounts.models import User
from screening.models import Source
from tests.crawler import build_urls, classify_url, is_page, parse_html, visit_site_urls
from tests.fakes.pubmed import FakePubMed
from tests.fakes.registry import FakeRegistry
from tests.sample_site import MARKUP, build_site
from tests.security.checks import DOWNLOAD_CHECKS, check_headers, check_response

DEFAULT_URL_ARGUMENTS = defaultdict(lambda: 1)


@pytest.fixture
def marked_site(db, settings, monkeypatch):
    """Ada's client and the URL arguments, on a site with markup in every text."""
    token, arguments = build_site(MARKUP)
    client = Client(headers={"Authorization": f"Bearer {token}"})
    client.force_login(User.objects.get(username="ada"))
    monkeypatch.setattr("screening.retrieval.client.sleep", lambda seconds: None)
    with FakePubMed({}) as pubmed, FakeRegistry([]) as registry:
        services = {
            "eutils_url": pubmed.url,
            "registry_url": registry.url,
            "retry_delays_seconds": (0,),
        }
        settings.SERVICES = replace(settings.SERVICES, **services)
        yield client, arguments


@contextmanager
def annotate_errors(url):
    try:
        yield
    except Exception as error:
        error.add_note(f"at {url}")
        raise


def read_zip_entries(content):
    with ZipFile(BytesIO(content)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_every_response_is_guarded_keeps_text_as_text_and_is_no_upload(marked_site):
    client, arguments = marked_site
    uploads = {source.file.name: source.file.read() for source in Source.objects.exclude(file="")}
    urls_with_markup = defaultdict(list)
    for url, response in visit_site_urls(client.get, arguments):
        with annotate_errors(url):
            kind, content = check_response(response)
            assert not any(upload in content for upload in uploads.values())
        if b"injected" in (read_zip_entries(content) if kind in ("xlsx", "zip") else content):
            urls_with_markup[kind].append(url)
    assert urls_with_markup.keys() == {"page", "data", *DOWNLOAD_CHECKS}
    assert len(urls_with_markup["page"]) > 50
    for name in uploads:
        for prefix in ("", "uploads/", "media/", "static/", "static/../uploads/"):
            assert client.get(f"/{prefix}{name}").status_code == 404
    assert not any(Path(name).suffix or "injected" in name for name in uploads)


def generate_submissions(form):
    """Yield the fields with markup in the texts, once for each button, then in every field."""
    default_values = dict(form.form_values())
    text_fields = form.xpath(".//textarea | .//input[not(@type) or @type='text' or @type='search']")
    texts = {field.name: MARKUP for field in text_fields if field.name}
    buttons = {b.get("name"): b.get("value", "") for b in form.xpath(".//button[@name]")}
    for button_fields in [{name: value} for name, value in buttons.items()] or [{}]:
        for name in form.xpath(".//input[@type='file']/@name"):
            button_fields[name] = SimpleUploadedFile(MARKUP.replace("/", ""), MARKUP.encode())
        yield default_values | texts | button_fields
    yield dict.fromkeys([*filter(None, form.fields), *buttons], MARKUP)


def test_markup_sent_through_any_form_comes_back_as_text(marked_site):
    client, arguments = marked_site
    forms = {}
    for url, response in visit_site_urls(client.get, arguments):
        for form in parse_html(response).forms if is_page(response) else []:
            action = urljoin(url, form.get("action", ""))
            forms.setdefault((classify_url(action), form.method, *form.fields), (action, url, form))
    assert len(forms) > 50
    for action, url, form in forms.values():
        send = client.post if form.method == "POST" else client.get
        for fields in generate_submissions(form):
            cookies = deepcopy(client.cookies)
            with annotate_errors(f"{action} with {list(fields)}"), transaction.atomic():
                check_response(send(action, fields, follow=True, headers={"Referer": url}))
                transaction.set_rollback(True)
            client.cookies = cookies


def test_no_url_takes_a_post_with_only_the_session_cookie(ada):
    User.objects.update(is_staff=True, is_superuser=True)
    client = Client(enforce_csrf_checks=True)
    client.force_login(ada)
    client.get("/reviews/new/")
    token = client.cookies["citesift_csrf"].value
    cross_origin_headers = {"X-CSRFToken": token, "Origin": "http://elsewhere.example"}
    for name, url in (
        build_urls(DEFAULT_URL_ARGUMENTS) | {"admin": "/admin/accounts/user/add/"}
    ).items():
        for headers in ({}, cross_origin_headers):
            response = client.post(url, headers=headers)
            check_headers(response)
            if name.startswith("api:"):
                assert response.status_code in (401, 403, 404, 405), name
            else:
                assert response.status_code == 403, name
                assert "403_csrf.html" in [template.name for template in response.templates]
    assert client.post("/reviews/example/", headers={"X-CSRFToken": token}).status_code == 302


def test_no_url_answers_to_another_hosts_name(ada, client):
    client.force_login(ada)
    for name, url in build_urls(DEFAULT_URL_ARGUMENTS).items():
        response = client.get(url, headers={"Host": "elsewhere.example"})
        assert response.status_code == 400, name
        check_headers(response)


def test_errors_redirects_and_static_files_carry_the_policy_too(ada, monkeypatch):
    client = Client(raise_request_exception=False)
    responses = [client.get(url) for url in ("/", "/nowhere/", "/static/icon.svg")]
    client.force_login(ada)
    monkeypatch.setattr("screening.reviews.views.render", lambda *_: 1 / 0)
    responses += [client.get("/account/people/"), client.get("/")]
    assert [response.status_code for response in responses] == [302, 404, 200, 403, 500]
    for response in responses:
        check_headers(response)
    assert b"ZeroDivisionError" not in responses[-1].content


def test_mail_is_plain_text_and_links_only_to_our_own_host(ada, client, settings, mailoutbox):
    settings.EMAIL_URL = "memorymail://"
    User.objects.update(name=f"{MARKUP}\nBcc: eve@example.org", email="ada@example.org")
    for host in ("elsewhere.example", "localhost"):
        client.post("/account/forgotten/", {"email": "ada@example.org"}, headers={"Host": host})
    (mail,) = mailoutbox
    assert mail.message().get_content_type() == "text/plain"
    assert mail.recipients() == ["ada@example.org"]
    assert "http://localhost/account/reset/" in mail.body
    assert not any("injected" in value for value in mail.message().values())
