"""No page makes more queries for having more rows to show."""

from collections import Counter
from urllib.parse import urlsplit

from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve

from citesift.accounts.models import User
from tests.crawler import visit_site_urls
from tests.reviews import (
    add_member,
    build_url,
    get_pool_ids,
    get_response_body,
    record_vote,
    run_jobs,
    set_protocol,
)
from tests.sample_site import build_site

MAX_QUERY_COUNT = 40


@transaction.atomic
def count_queries_by_view(size):
    token, arguments = build_site(size=size)
    client, counts = Client(headers={"Authorization": f"Bearer {token}"}), Counter()
    client.force_login(User.objects.get(username="ada"))

    def get_and_count_queries(url):
        connection.queries_log.clear()
        with CaptureQueriesContext(connection) as queries:
            get_response_body(response := client.get(url))
        view = resolve(urlsplit(url).path).view_name
        counts[view] = max(counts[view], len(queries))
        return response

    assert len(list(visit_site_urls(get_and_count_queries, arguments))) > 100
    transaction.set_rollback(True)
    return counts


def test_every_page_and_download_makes_as_few_queries_on_a_site_three_times_as_large(db):
    small, large = count_queries_by_view(1), count_queries_by_view(3)
    assert dict(large - small) == {}
    assert not {view: count for view, count in large.items() if count > MAX_QUERY_COUNT}


def test_a_decision_makes_as_few_queries_in_a_large_team(client, owner):
    set_protocol(owner, abstract_reviewers=2)
    ids = iter(get_pool_ids(owner))

    def count_decision_queries():
        run_jobs()
        fields = {"citation": next(ids), "stage": "abstract", "verdict": "exclude"}
        with CaptureQueriesContext(connection) as queries:
            card = client.post(
                build_url("screen", owner, "abstract"), fields, headers={"X-Deck": "1"}
            )
        assert card.status_code == 200
        return len(queries)

    single_user_count = count_decision_queries()
    for index in range(10):
        record_vote(add_member(owner, f"reviewer{index}"), next(ids), "include")
    assert count_decision_queries() <= single_user_count <= 30
