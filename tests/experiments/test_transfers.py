import html
import re
from dataclasses import replace

import pytest

from citesift.ml.imbalance.settings import load_settings
from citesift.ml.imbalance.transfer import rank_with_strategy
from experiments.models import Transfer
from screening.imports.storage import insert_records
from screening.reviews.deletion import delete_review
from tests.experiments.runs import (
    download_csv,
    generate_labelled_records,
    get_dataset_key,
    launch_run,
    make_labelled_review,
)
from tests.reviews import (
    add_member,
    add_records,
    get_pool_ids,
    make_review,
    make_user,
    record_vote,
    run_jobs,
)

RANK_URL = "/benchmarks/rank/"
STRATEGY = {"learner": "svm", "balancing": "rus-35:65", "metric": "auc"}


def submit_form(client, url, **changes):
    """Post the form at `url` with its initial values, overridden by `changes`."""
    form = client.get(url).context["form"]
    return client.post(url, {field.name: field.value() or "" for field in form} | changes)


def download_ranking(client, response):
    assert response.status_code == 302, response.text
    run_jobs()
    return download_csv(client, response.url.rstrip("/") + ".csv")


def test_a_cell_ranks_another_reviews_unsettled_citations(client, admin, statins):
    unseen = generate_labelled_records(5, 15, seed=3)
    target = make_review(admin, unseen, title="Target", abstract_reviewers=2)
    colleague, ids = add_member(target, "bo"), get_pool_ids(target)
    record_vote(target, ids[0], "maybe")
    record_vote(colleague, ids[0], "maybe")
    record_vote(colleague, ids[1], "include")  # an open vote, which the list must not give away
    run = launch_run(client, get_dataset_key(statins))
    run_jobs()
    links = re.findall(r'href="([^"]+)">Rank with this', client.get(run.get_absolute_url()).text)
    response = submit_form(client, html.unescape(links[1]), review_id=target.review_id)
    ranked = download_ranking(client, response)

    texts, labels = zip(
        *((record.text, int(record.label == "include")) for record in generate_labelled_records()),
        strict=True,
    )
    expected = rank_with_strategy(
        texts,
        labels,
        [record.text for record in unseen[1:]],
        load_settings(run.settings),
        balancing="rus-50:50",
    )
    assert [row["id"] for row in ranked] == [unseen[1:][index].id for index, _ in expected]
    assert "19 unlabelled citations ranked" in client.get(response.url).text


def test_a_training_set_leads_to_a_ranked_csv_of_registry_records(client, db):
    member = make_review(make_user("bo"), generate_labelled_records(2, 2, seed=5))
    trials = [
        replace(record, nct_id=f"NCT{n:08}")
        for n, record in enumerate(generate_labelled_records(4, 16, seed=6))
    ]
    add_records(member, trials, name="registry.csv")
    source = member.review.sources.create(
        kind="training", state="done", name="PubMed set", added_by=member.user
    )
    insert_records(source, generate_labelled_records(30, 90))
    client.force_login(member.user)
    (link,) = re.findall(r'href="([^"]+)">Rank with “PubMed set”', client.get("/benchmarks/").text)
    ranked = download_ranking(client, submit_form(client, link))
    assert sorted(row["nct_id"] for row in ranked) == [trial.nct_id for trial in trials]
    assert {row["id"] for row in ranked[:4]} == {
        trial.id for trial in trials if trial.label == "include"
    }
    assert ranked[0]["link"] == f"https://clinicaltrials.gov/study/{ranked[0]['nct_id']}"
    transfer = Transfer.objects.get()
    assert transfer.learner == "svm"
    assert transfer.balancing == "rus-35:65"


def test_only_a_finished_training_set_can_be_benchmarked(client, admin):
    review = make_review(admin).review
    for state in ("importing", "removed", "done"):
        source = review.sources.create(kind="training", state=state, name=state, added_by=admin)
        insert_records(source, generate_labelled_records())
    options = client.get("/benchmarks/new/imbalance/").context["options"]
    assert [option.name for option, _ in options] == ["Falls", "Falls: done"]
    assert launch_run(client, f"training:{source.pk}").datasets.get().size == 52


def test_nobody_trains_on_ranks_or_reads_what_is_not_theirs(client, admin, statins):
    other_member = make_labelled_review(admin, "Other", seed=1)
    add_records(other_member, generate_labelled_records(2, 2, seed=2))
    stored = launch_run(
        client, get_dataset_key(statins), get_dataset_key(other_member)
    ).datasets.last()
    url = client.post(
        RANK_URL,
        {"data": get_dataset_key(statins), "review_id": other_member.review_id, **STRATEGY},
    ).url
    run_jobs()
    member = add_member(statins, "bo")
    own_member = make_review(member.user, generate_labelled_records(2, 2))
    client.force_login(member.user)
    for data, target in (
        (f"stored:{stored.pk}", own_member),
        (get_dataset_key(other_member), own_member),
        (get_dataset_key(statins), other_member),
    ):
        fields = {"data": data, "review_id": target.review_id, **STRATEGY}
        assert client.post(f"{RANK_URL}?data={data}", fields).context["form"].errors
    pages = (url, url.rstrip("/") + ".csv")
    assert [client.get(page).status_code for page in pages] == [404, 404]
    client.force_login(admin)
    assert [client.get(page).status_code for page in pages] == [200, 200]
    other_member.delete()
    assert [client.get(page).status_code for page in pages] == [404, 404]


@pytest.mark.parametrize(
    ("changes", "message"),
    [({}, "has no unlabelled citations"), ({"learner": "knn", "balancing": "weights"}, "takes no")],
)
def test_a_ranking_that_cannot_be_made_is_refused_at_once(client, statins, changes, message):
    response = submit_form(client, f"{RANK_URL}?data={get_dataset_key(statins)}", **changes)
    assert message in response.text
    assert not Transfer.objects.exists()


def test_a_ranking_whose_training_data_went_says_so(client, admin, statins):
    target = make_review(admin, generate_labelled_records(2, 2))
    url = submit_form(
        client, f"{RANK_URL}?data={get_dataset_key(statins)}", review_id=target.review_id
    ).url
    delete_review(member=statins, typed_title="Statins")
    run_jobs()
    assert "no longer exists" in client.get(url).text
