import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext

from citesift.ml.imbalance.settings import ImbalanceSettings, load_settings
from experiments.actions.imbalance import launch_imbalance
from experiments.models import Benchmark, Upload
from experiments.queries.data import get_dataset_option
from tests.experiments.runs import (
    IMBALANCE_LAUNCH_URL,
    SMALL_SETTINGS,
    generate_labelled_records,
    get_dataset_key,
    launch_run,
    make_labelled_review,
)
from tests.reviews import (
    add_member,
    as_csv,
    get_pool_ids,
    make_review,
    make_user,
    record_vote,
    run_jobs,
)


def get_labels(member):
    option = get_dataset_option(member.user, get_dataset_key(member))
    table = option.load_table()
    assert option.classes == {
        "included": table["label"].count(1),
        "excluded": table["label"].count(0),
    }
    return dict(zip(table["id"], table["label"], strict=True))


def test_the_untouched_form_launches_the_papers_settings(client, statins):
    form = client.get(IMBALANCE_LAUNCH_URL).context["form"]
    client.post(
        IMBALANCE_LAUNCH_URL,
        {"data": get_dataset_key(statins), **{field.name: field.value() for field in form}},
    )
    run = Benchmark.objects.get()
    assert load_settings(run.settings) == ImbalanceSettings()
    assert run.units == 100


def test_the_form_counts_classes_and_names_a_review_with_too_few_includes(client, admin, statins):
    rare = make_labelled_review(admin, "Rare <b>", positives=2, negatives=9)
    page = client.get(IMBALANCE_LAUNCH_URL)
    assert [option.classes for option, _ in page.context["options"]] == [
        {"included": 2, "excluded": 9},
        {"included": 12, "excluded": 40},
    ]
    assert "Rare &lt;b&gt; has 2 included records, and 5 folds" in page.text
    assert "has 2 included" not in client.get(IMBALANCE_LAUNCH_URL, {"folds": 2}).text
    response = client.post(
        IMBALANCE_LAUNCH_URL,
        {"data": [get_dataset_key(statins), get_dataset_key(rare)], **SMALL_SETTINGS},
    )
    assert "Rare <b> has 2 included" in response.context["form"].non_field_errors()[0]
    assert not Benchmark.objects.exists()


@pytest.mark.parametrize(
    "invalid_values",
    [{"data": []}, {"data": "review:x"}, {"learners": []}, {"folds": 1}, {"term_percent": "nan"}],
)
def test_a_bad_form_says_so_and_launches_nothing(client, statins, invalid_values):
    response = client.post(
        IMBALANCE_LAUNCH_URL, {"data": get_dataset_key(statins), **SMALL_SETTINGS, **invalid_values}
    )
    assert response.context["form"].errors
    assert not Benchmark.objects.exists()


def test_only_administrators_launch_and_only_on_their_own_reviews(client, statins):
    foreign = make_labelled_review(make_user("bo"), "Foreign")
    assert "Foreign" not in client.get(IMBALANCE_LAUNCH_URL).text
    response = client.post(
        IMBALANCE_LAUNCH_URL, {"data": get_dataset_key(foreign), **SMALL_SETTINGS}
    )
    assert "not a member" in response.text
    client.force_login(foreign.user)
    response = client.post(
        IMBALANCE_LAUNCH_URL, {"data": get_dataset_key(foreign), **SMALL_SETTINGS}
    )
    assert response.status_code == 403
    with pytest.raises(PermissionDenied):
        launch_imbalance(user=foreign.user, data=[get_dataset_key(foreign)])
    assert not Benchmark.objects.exists()


def test_positives_are_full_text_includes_once_that_stage_is_done(admin):
    member = make_review(admin, generate_labelled_records(3, 3))
    ids = get_pool_ids(member)
    for pk, verdict in zip(
        ids, ["include", "include", "maybe", "include", "exclude"], strict=False
    ):
        record_vote(member, pk, verdict)
    by_abstract = {"r0": 1, "r1": 1, "r3": 1, "r4": 0}
    assert get_labels(member) == by_abstract
    for pk, verdict in zip(ids, ["include", "exclude", "include", "not-retrieved"], strict=False):
        record_vote(member, pk, verdict, stage="full-text", reason="Wrong outcome")
    assert get_labels(member) == by_abstract  # one abstract is still unread
    record_vote(member, ids[5], "exclude")
    assert get_labels(member) == {"r0": 1, "r1": 0, "r2": 1, "r4": 0, "r5": 0}


def test_open_votes_and_conflicts_are_not_labels(admin):
    first = make_review(admin, generate_labelled_records(2, 2), abstract_reviewers=2)
    second, ids = add_member(first, "bo"), get_pool_ids(first)
    for pk in ids[:3]:
        record_vote(second, pk, "include")
    record_vote(first, ids[0], "include")
    record_vote(first, ids[1], "exclude")
    assert get_labels(first) == {"r0": 1}


def test_uploads_show_their_counts_or_their_faults_and_keep_the_settings(client, admin):
    files = [
        ContentFile(
            as_csv(generate_labelled_records(), labels=True) + b"x,Unlabelled\r\n", name="good.csv"
        ),
        ContentFile(as_csv(generate_labelled_records()), name="bare.csv"),
        ContentFile(b"", name="empty.csv"),
    ]
    url = client.post(IMBALANCE_LAUNCH_URL, {"upload": "", "files": files, **SMALL_SETTINGS}).url
    labelled_key, unlabelled_key, _ = client.get(url).context["selected_keys"]
    response = client.post(IMBALANCE_LAUNCH_URL, {"data": labelled_key, **SMALL_SETTINGS})
    assert "good.csv is still being read" in response.text
    run_jobs()
    page = client.get(url)
    assert page.context["form"]["seed"].value() == "7"
    assert page.context["options"][0][0].classes == {"included": 12, "excluded": 40}
    for message in (
        "1 unlabelled or unreadable",
        "bare.csv has no labelled records",
        "empty.csv: ",
    ):
        assert message in page.text
    response = client.post(
        IMBALANCE_LAUNCH_URL, {"data": [labelled_key, unlabelled_key], **SMALL_SETTINGS}
    )
    assert response.context["form"].errors
    assert launch_run(client, labelled_key).datasets.get().name == "good"


def test_a_run_outlives_its_removed_upload(client, admin, django_capture_on_commit_callbacks):
    client.post(
        IMBALANCE_LAUNCH_URL,
        {"files": ContentFile(as_csv(generate_labelled_records(), labels=True), name="a.csv")},
    )
    run_jobs()
    upload = Upload.objects.get()
    run = launch_run(client, f"upload:{upload.pk}")
    with django_capture_on_commit_callbacks(execute=True):
        client.post(IMBALANCE_LAUNCH_URL, {"remove": f"upload:{upload.pk}"})
    assert not any(map(default_storage.exists, [upload.file, upload.table]))
    run_jobs()
    assert client.get(run.get_absolute_url()).context["status"].state == "finished"


def test_namesakes_get_distinct_names_and_a_repeated_choice_counts_once(client, admin, statins):
    run = launch_run(
        client,
        get_dataset_key(statins),
        get_dataset_key(make_labelled_review(admin, "Statins")),
        get_dataset_key(statins),
    )
    assert [dataset.name for dataset in run.datasets.all()] == ["Statins", "Statins (2)"]


def test_a_larger_grid_takes_no_more_queries_to_launch(client, statins):
    def count_launch_queries(**settings):
        with CaptureQueriesContext(connection) as captured:
            launch_run(client, get_dataset_key(statins), **settings)
        return len(captured)

    assert count_launch_queries() == count_launch_queries(
        folds=10, learners=["svm", "knn", "rf", "glmnet"]
    )
