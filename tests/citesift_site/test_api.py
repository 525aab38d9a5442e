import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from citesift.accounts.models import Token
from screening.reviews.synthetic_records import generate_records
from tests.experiments.runs import make_labelled_review
from tests.reviews import as_csv, get_pool_ids, make_review, make_user, record_vote, run_jobs


@pytest.fixture
def api(client, ada):
    client.force_login(ada)
    secret = client.post("/account/tokens/", {"token-name": "script"}).context["secret"]
    return Client(headers={"Authorization": f"Bearer {secret}"}, enforce_csrf_checks=True)


def post_json(api, url, **data):
    return api.post(url, data, content_type="application/json")


def test_a_program_can_read_the_stopping_rule_stop_and_resume(api, ada):
    member = make_review(ada, generate_records(20))
    url = f"/api/reviews/{member.review_id}/stopping"
    record_vote(member, get_pool_ids(member)[0], "include")
    before = api.get(url).json()
    assert before["needed"] == 19
    assert before["at_stop"] is None
    assert before["caveat"] == ""
    assert before["now"].items() >= {"is_met": False, "found": 1, "unread": 19}.items()
    assert post_json(api, url, stopped=True).status_code == 422
    stopped = post_json(api, url, stopped=True, early=True).json()
    assert stopped["stopped_at"]
    assert stopped["at_stop"] == before["now"]
    assert post_json(api, url, stopped=False).json() == before


def test_a_program_can_import_screen_and_read_the_ranking(api):
    review_url = f"/api/reviews/{post_json(api, '/api/reviews', title='Falls').json()['id']}"
    records = generate_records(20, include_fraction=0.3)
    source = api.post(
        f"{review_url}/imports", {"file": SimpleUploadedFile("a.csv", as_csv(records))}
    )
    assert source.status_code == 202
    assert source.json()["state"] == "importing"
    run_jobs()
    assert api.get(f"{review_url}/imports/{source.json()['id']}").json()["imported"] == 20

    expected_verdicts = {record.title: record.label for record in records}
    for _ in range(10):
        citation = api.post(f"{review_url}/next").json()["citation"]
        verdict = expected_verdicts[citation["title"]]
        saved = post_json(api, f"{review_url}/labels", citation_id=citation["id"], verdict=verdict)
        assert saved.json() == {"status": verdict}
    assert not api.get(f"{review_url}/ranking").json()["is_current"]
    run_jobs()

    ranking = api.get(f"{review_url}/ranking", {"status": "unscreened", "limit": 3}).json()
    assert ranking["is_current"] is True
    assert ranking["count"] == 10
    assert len(ranking["items"]) == 3
    assert {row["decision"] for row in ranking["items"]} == {""}
    top_row = api.get(f"{review_url}/ranking").json()["items"][0]
    assert top_row["rank"] == 1
    assert top_row["decision"] == "include"
    labels = api.get(f"{review_url}/labels").json()["items"]
    assert {(label["reviewer"], label["origin"]) for label in labels} == {("ada", "served")}
    assert api.get(review_url).json()["progress"]["abstract"]["unread"] == 10


def test_an_administrator_launches_benchmarks_and_reads_their_results(api, ada):
    ada.is_superuser = True
    ada.save()
    make_labelled_review(ada, "Statins")
    (data,) = [d for d in api.get("/api/benchmarks/data").json() if d["kind"] == "imbalance"]
    assert data["classes"] == {"included": 12, "excluded": 40}
    small_settings = {
        "data": [data["key"]],
        "learners": ["knn"],
        "balancings": ["ros-50:50"],
        "folds": 3,
    }
    assert (
        "trees"
        in post_json(api, "/api/benchmarks/imbalance", **small_settings, trees=10**9).json()[
            "detail"
        ]
    )
    run = post_json(api, "/api/benchmarks/imbalance", **small_settings).json()
    assert run["status"]["state"] == "waiting"
    run_jobs()
    results = api.get(f"/api/benchmarks/{run['id']}").json()
    assert results["status"]["state"] == "finished"
    assert [cell["status"] for cell in results["summary"]["cells"]] == ["done", "done"]


def test_bad_requests_say_why(api, owner):
    labels = f"/api/reviews/{owner.review_id}/labels"
    foreign_citation_id = get_pool_ids(make_review(make_user("eve"), generate_records(2)))[0]
    response = post_json(api, labels, citation_id=foreign_citation_id, verdict="include")
    assert response.status_code == 422
    assert "not in the review" in response.json()["detail"]
    assert (
        post_json(api, labels, citation_id=get_pool_ids(owner)[0], verdict="yes").status_code == 422
    )
    assert "title" in post_json(api, "/api/reviews", title="x" * 301).json()["detail"]


def test_only_a_live_token_opens_the_api(api, client):
    assert api.get("/api/reviews").status_code == 200
    assert client.get("/api/reviews").status_code == 401  # a browser's session is not enough
    client.post(f"/account/tokens/{Token.objects.get().pk}/revoke/")
    assert api.get("/api/reviews").status_code == 401


def test_the_operation_ids_are_the_released_ones(db):
    paths = Client().get("/api/openapi.json").json()["paths"]
    assert paths["/api/reviews"]["get"]["operationId"] == "citesift_api_reviews_list_reviews"
    assert (
        paths["/api/benchmarks"]["get"]["operationId"] == "citesift_api_benchmarks_list_benchmarks"
    )


def test_the_security_scheme_has_its_released_name(db):
    components = Client().get("/api/openapi.json").json()["components"]
    assert list(components["securitySchemes"]) == ["PersonalToken"]


def test_the_description_is_public(db):
    assert "/api/reviews/{review_id}/next" in Client().get("/api/openapi.json").json()["paths"]
