"""Input on which SQLite and PostgreSQL would behave differently by default."""

import pytest
from django.core.files.base import ContentFile

from citesift.accounts.actions import issue_token
from citesift.bibliography.record import Record
from screening.citations.queries import RankedList, Selection
from screening.imports.actions import upload_files
from tests.reviews import build_url, get_pool_ids, make_review, run_jobs

RECORDS = [
    Record(title="Zinc for colds", year=2001),
    Record(title="aspirin in the Ärzte study (100% followed up)"),
    Record(title="Metformin и ДИАБЕТ", year=2020),
]


def list_first_title_words(member, **selection):
    titles_by_id = dict(member.review.citations.values_list("pk", "title"))
    return [titles_by_id[pk].split()[0] for pk in RankedList(member, Selection(**selection)).ids]


def test_order_and_search_ignore_letter_case_and_put_a_missing_year_last(ada):
    owner = make_review(ada, RECORDS)
    assert list_first_title_words(owner, order="year") == ["Metformin", "Zinc", "aspirin"]
    assert list_first_title_words(owner, order="title") == ["aspirin", "Metformin", "Zinc"]
    for search in ("ASPIRIN", "ärzte", '"ärzte study (100%"', "%"):
        assert list_first_title_words(owner, search=search) == ["aspirin"]
    assert list_first_title_words(owner, search="диабет") == ["Metformin"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,title,abs\0tract,year,label,doi\n1\0,A\0 trial,Of\0 it,20\x0001,y\0,1\0\n"),
        ("a.ris", "TY  - JOUR\nTI  - A\0 trial\nAU  - B\0\nPY  - 99999999999\nXX\0 - x\nER  - \n"),
        ("a.bib", "@article{k\0, title={A\0 trial}, author={B\0}}\n@article{bro\0ken, title=\n"),
    ],
    ids=["csv", "ris", "bibtex"],
)
def test_stray_nul_characters_in_a_file_are_dropped(ada, name, text):
    content = text.replace("trial", "trial" + " of some length" * 40).encode()
    file = ContentFile(content, name="n" * 400 + name)
    (source,) = upload_files(member=make_review(ada), files=[file])
    run_jobs()
    source.refresh_from_db()
    assert source.error == ""
    assert source.citations.earliest("pk").title.startswith("A trial")
    assert "\\x00" not in repr([*source.citations.values(), source.details, source.problems])


def test_nul_and_overlong_text_in_a_request_are_refused_and_not_an_error(owner, client):
    auth_options = {
        "headers": {"Authorization": f"Bearer {issue_token(user=owner.user, name='t')}"}
    }
    json_options = auth_options | {"content_type": "application/json"}
    review_url = f"/api/reviews/{owner.review_id}"
    label = {"citation_id": get_pool_ids(owner)[0], "note": "a\0"}
    upload = {"file": ContentFile(b"title\nA\n", name="a.csv"), "database": "a\0"}
    responses = [
        client.get(build_url("citations", owner), {"search": "a\0"}),
        client.get("/join/a%00/"),
        client.post(f"{review_url}/labels", label, **json_options),
        client.post(f"{review_url}/imports", upload, **auth_options),
        client.post("/api/reviews", {"title": "a\0"}, **json_options),
        client.post("/api/reviews", {"title": "a" * 301}, **json_options),
    ]
    assert [response.status_code for response in responses] == [400, 400, 422, 422, 422, 422]
    client.logout()
    for username in ("a\0", "a" * 300, "ß" * 150):
        form = {"username": username, "password": "wrong"}
        assert client.post("/account/sign-in/", form, HTTP_USER_AGENT="b" * 999).status_code == 200
