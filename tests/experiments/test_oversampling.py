import csv
import gzip
import io
import pickle

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import Client
from playwright.sync_api import expect

from citesift.accounts.models import hash_secret
from citesift.bibliography.record import Record
from citesift.ml.oversampling import settings as grid
from citesift.ml.oversampling.downloads import CSV_TABLES
from experiments.models import Benchmark, Upload
from tests.citesift.ml.oversampling.neural import needs_neural
from tests.citesift.ml.oversampling.synthetic_texts import (
    CLASS_SIZES,
    generate_dataset,
    generate_texts,
    run_study,
)
from tests.experiments.runs import IMBALANCE_LAUNCH_URL as IMBALANCE
from tests.experiments.runs import SMALL_SETTINGS as SMALL_IMBALANCE
from tests.experiments.runs import download_cells, download_csv
from tests.reviews import (
    add_member,
    get_pool_ids,
    make_client,
    make_review,
    make_user,
    record_vote,
    run_jobs,
)

LAUNCH_URL = "/benchmarks/new/oversampling/"
TOKEN = "made-up-token"
SMALL_GRID = {"representations": ["tfidf"], "learners": ["knn", "svm"], "samplers": ["smote"]}
SMALL_GRID |= {"amounts": [100], "layers": 1, "units": 16, "seed": 0}


def build_class_csv(header=("text", "class"), sizes=CLASS_SIZES):
    text = io.StringIO()
    csv.writer(text).writerows([header, *zip(*generate_texts(sizes), strict=True)])
    return text.getvalue().encode()


def upload_file(client, content, name="topics.csv", field="table", **fields):
    client.post(LAUNCH_URL, {field: ContentFile(content, name), **SMALL_GRID, **fields})
    run_jobs()
    return Upload.objects.latest("pk")


def launch_run(client, data, **fields):
    response = client.post(LAUNCH_URL, {"data": data, **SMALL_GRID, **fields})
    assert response.status_code == 302, response.text
    run_jobs()
    return Benchmark.objects.latest("pk")


def test_an_uploaded_table_scores_as_the_study_does_and_every_download_works(admin, client):
    run = launch_run(client, f"upload:{upload_file(client, build_class_csv()).pk}")
    expected = run_study(generate_dataset(), grid.OversamplingSettings(**SMALL_GRID))["cells"]
    assert [float(c["f1"]) for c in download_cells(client, run)] == [c["f1"] for c in expected]
    for name in CSV_TABLES:
        assert download_csv(client, f"/benchmarks/{run.pk}/files/{name}")
    assert b"Confusion matrix" in client.get(f"/benchmarks/{run.pk}/files/report.html").getvalue()
    response = client.get(f"{run.get_absolute_url()}?cell=tfidf-svm-smote-100")
    assert "SVM · TF-IDF · SMOTE at 100%" in response.text
    downloaded_data = client.get(f"/benchmarks/data/{run.datasets.get().pk}.csv").getvalue()
    repeated_run = launch_run(client, f"upload:{upload_file(client, downloaded_data).pk}")
    assert download_cells(client, repeated_run) == download_cells(client, run)


def test_a_tables_own_split_and_headings_are_used(admin, client):
    rows = [
        f"{text};{c};{'test' if n % 10 == 0 else 'train'}"
        for n, (text, c) in enumerate(zip(*generate_texts(), strict=True))
    ]
    content = "\n".join(["body;kind;fold", *rows]).encode()
    columns = {"text_column": "body", "class_column": "kind", "split_column": "fold"}
    run = launch_run(client, f"upload:{upload_file(client, content, **columns).pk}")
    assert [row["test"] for row in run.summary["classes"]] == [6, 3, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_class_csv(sizes=CLASS_SIZES | {"<rare>": 2}), "left out: “&lt;rare&gt;” (2)"),
        (build_class_csv(header=("body", "class")), "No column is headed “text”"),
        (build_class_csv(sizes={"a": 20, "b": 1}), "only “a” is"),
    ],
    ids=["small class", "heading", "one class"],
)
def test_what_is_amiss_with_a_table_is_said_before_launch(admin, client, content, message):
    upload_file(client, content)
    assert message in client.get(LAUNCH_URL).text


def test_a_reviews_settled_reasons_and_includes_become_the_classes(admin, client):
    texts, names = generate_texts(
        {"in": 10, "design": 12, "Wrong outcome": 6, "age": 1, "none": 2, "open": 3}
    )
    member = make_review(admin, [Record(title=text) for text in texts])
    ids = get_pool_ids(member)
    for citation, name in zip(ids[:-3], names, strict=False):
        reason = "" if name in ("in", "none") else name
        record_vote(member, citation, "include" if name == "in" else "exclude", reason=reason)
    record_vote(member, ids[0], "exclude", stage="full-text", reason="Wrong outcome")
    form = client.get(LAUNCH_URL).text
    assert "left out: “Excluded: age” (1)" in form
    assert "Excluded with no reason, and so left out: 2." in form
    run = launch_run(client, f"reasons:{member.review_id}")
    sizes = {c["name"]: c["fitting"] + c["validation"] + c["test"] for c in run.summary["classes"]}
    assert sizes == {"Excluded: design": 12, "Included": 9, "Excluded: Wrong outcome": 7}
    colleague = make_client(add_member(member, "bo"))
    assert "Conclusion" in colleague.get(run.get_absolute_url()).text
    response = colleague.post(LAUNCH_URL, {"data": f"reasons:{member.review_id}", **SMALL_GRID})
    assert response.status_code == 403


def test_wrong_launches_are_refused_with_the_reason(admin, client, statins):
    upload_key = f"upload:{upload_file(client, build_class_csv()).pk}"
    foreign = make_review(make_user("bo"))
    for fields, message in [
        ({}, "Choose a review or a table"),
        ({"data": f"reasons:{statins.review_id}"}, "fewer than two classes"),
        ({"data": f"reasons:{foreign.review_id}"}, "not a member"),
        ({"data": f"review:{statins.review_id}"}, "another kind of benchmark"),
        ({"data": upload_key, "representations": ["sequences"]}, "LSTMs read"),
        ({"data": upload_key, "vectors": upload_key[7:]}, "no longer exists"),
    ]:
        page = client.post(LAUNCH_URL, SMALL_GRID | fields).text
        assert message in page.partition('role="alert">')[2].partition("</p>")[0]
    assert "another kind" in client.post(IMBALANCE, {"data": upload_key, **SMALL_IMBALANCE}).text
    assert "topics" not in client.get(IMBALANCE).text
    assert not Benchmark.objects.exists()


def test_without_the_extra_the_form_shows_the_command_and_the_rest_runs(admin, client, monkeypatch):
    monkeypatch.setattr(grid, "find_spec", lambda name: None)
    data = f"upload:{upload_file(client, build_class_csv()).pk}"
    assert "<code>pip install &quot;.[neural]&quot;</code>" in client.get(LAUNCH_URL).text
    response = client.post(LAUNCH_URL, SMALL_GRID | {"data": data, "learners": ["fnn"]})
    assert response.status_code == 200
    assert len(download_cells(client, launch_run(client, data))) == 4


def test_a_run_is_launched_through_the_api(admin, client):
    upload_file(client, build_class_csv())
    api = Client(headers={"Authorization": f"Bearer {TOKEN}"})
    admin.tokens.create(digest=hash_secret(TOKEN))
    (data,) = api.get("/api/benchmarks/data").json()
    run = api.post(
        "/api/benchmarks/oversampling", SMALL_GRID | {"data": data["key"]}, "application/json"
    )
    run_jobs()
    summary = api.get(f"/api/benchmarks/{run.json()['id']}").json()["summary"]
    assert [cell["status"] for cell in summary["cells"]] == ["done"] * 4


def test_the_api_chooses_among_ones_own_word2vec_files(admin, client):
    run = SMALL_GRID | {"data": f"upload:{upload_file(client, build_class_csv()).pk}"}
    vectors = upload_file(client, b"1 2\nword 0 1\n", "words.vec", "vector_file")
    api = Client(headers={"Authorization": f"Bearer {TOKEN}"})
    admin.tokens.create(digest=hash_secret(TOKEN))
    assert api.get("/api/benchmarks/vectors").json() == [{"id": vectors.pk, "name": "words.vec"}]

    def post_launch():
        fields = run | {"vectors": vectors.pk}
        return api.post("/api/benchmarks/oversampling", fields, "application/json").json()

    assert post_launch()["settings"]["vectors"] == vectors.file
    Upload.objects.filter(pk=vectors.pk).update(owner=make_user("ben"))
    assert api.get("/api/benchmarks/vectors").json() == []
    assert "no longer exists" in post_launch()["detail"]


def test_a_pickle_is_never_stored(admin, client):
    fields = {"vector_file": ContentFile(pickle.dumps({}), "w2v.model")}
    assert "w2v.model is a pickle" in client.post(LAUNCH_URL, fields, follow=True).text
    assert not Upload.objects.exists()


@needs_neural
def test_vectors_show_their_coverage_and_last_as_long_as_a_run_needs_them(
    admin, client, django_capture_on_commit_callbacks
):
    data = f"upload:{upload_file(client, build_class_csv()).pk}"
    lines = [f"{name}{n} {index} 1" for index, name in enumerate(CLASS_SIZES) for n in range(8)]
    content = gzip.compress("\n".join(["24 2", *lines]).encode())
    vectors = upload_file(client, content, "words.vec.gz", "vector_file")
    run = launch_run(client, data, vectors=vectors.pk, representations=["word2vec"])
    assert "37.5% of the distinct words" in client.get(run.get_absolute_url()).text
    with django_capture_on_commit_callbacks(execute=True):
        client.post(LAUNCH_URL, {"remove": f"upload:{vectors.pk}"})
    client.post(f"/benchmarks/{run.pk}/repeat/")
    run_jobs()
    repeated_run = Benchmark.objects.exclude(pk=run.pk).get()
    assert download_cells(client, repeated_run) == download_cells(client, run)
    for benchmark in (run, repeated_run):
        assert default_storage.exists(vectors.file)
        with django_capture_on_commit_callbacks(execute=True):
            client.post(f"/benchmarks/{benchmark.pk}/delete/")
    assert not default_storage.exists(vectors.file)


@pytest.mark.only_on_sqlite
def test_a_run_is_launched_and_read_in_the_browser(site, new_page, sign_in, tmp_path):
    site.start().create_administrator()
    (tmp_path / "topics.csv").write_bytes(build_class_csv(sizes=CLASS_SIZES | {"rare": 1}))
    page = sign_in(new_page(), site)
    page.goto(f"{site.url}/benchmarks/")
    page.get_by_role("link", name="New oversampling benchmark").click()
    for name in ("word2vec", "sequences", "fnn", "lstm", "blstm", "borderline", "50", "75"):
        page.locator(f"[type=checkbox][value='{name}']").uncheck()
    page.get_by_label("Table of texts").set_input_files(tmp_path / "topics.csv")
    page.get_by_role("button", name="Upload the table").click()
    expect(page.locator("#offers")).to_contain_text("left out: “rare” (1)")
    page.get_by_role("button", name="Launch").click()
    expect(page.locator("#status")).to_contain_text("Finished")
    expect(page.locator("[data-filename=f1-tfidf] .point")).to_have_count(2 * 4)
    page.locator(".study-grid a").first.click()
    expect(page.get_by_role("region", name="Confusion matrix")).to_contain_text("children")
    with page.expect_download() as download:
        page.get_by_role("link", name="cells.csv").click()
    assert len(download.value.path().read_text("utf-8").splitlines()) == 1 + 16
