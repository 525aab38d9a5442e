"""Whatever a blinded reviewer can see must be the same whichever way a colleague voted."""

import re
from unittest.mock import patch

import pytest
from django.db import transaction
from django.test import Client

from citesift.accounts.actions import issue_token
from screening.citations.queries import ORDER_CHOICES, STATUS_CHOICES
from screening.ranking.tasks.training import load_review
from tests.pages import open_screen
from tests.reviews import (
    add_member,
    build_url,
    get_pool_ids,
    get_response_body,
    make_client,
    record_vote,
    run_jobs,
    set_protocol,
)

PAGES = [
    *("overview", "sources", "settings", "duplicates", "merged", "conflicts", "team", "report"),
    *("prisma_svg", "prisma_csv", "audit", "audit_csv", "stop_notice"),
]
CSRF_TOKEN_PATTERN = re.compile(rb'name="(csrfmiddlewaretoken|idempotency_key)" value="\w+"')


def fetch_all_responses(member, token):
    client, review = make_client(member), f"/api/reviews/{member.review_id}"
    urls = ["/", *(build_url(name, member) for name in PAGES)]
    urls += [build_url("export", member, suffix) for suffix in ("csv", "ris")]
    urls += [build_url("citation", member, pk) for pk in get_pool_ids(member)[:14]]
    urls += [f"{build_url('citations', member)}?order={order}" for order in ORDER_CHOICES]
    urls += [f"{build_url('citations', member)}?search={word}" for word in ("secret", "wrong")]
    for stage in ("abstract", "full-text"):
        urls += [build_url("screen", member, stage) + query for query in ("", "?second-votes")]
        urls += [
            f"{build_url('citations', member)}?stage={stage}&status={status}"
            for status in STATUS_CHOICES
        ]
    responses = {url: get_response_body(client.get(url)) for url in urls}
    responses["archive"] = get_response_body(client.post(build_url("archive", member), follow=True))
    api = Client(headers={"Authorization": f"Bearer {token}"})
    responses |= {path: api.get(review + path).content for path in ("", "/labels", "/ranking")}
    responses["next"] = api.post(f"{review}/next").content
    return {url: CSRF_TOKEN_PATTERN.sub(b"", content) for url, content in responses.items()}


@pytest.fixture
def fetch_after_votes(owner):
    """Ben votes on half-screened records; returns what Ada, who owns the review, then sees."""
    set_protocol(owner, abstract_reviewers=2, full_text_reviewers=2)
    ben, ids = add_member(owner, "ben"), get_pool_ids(owner)
    for pk, verdict in zip(ids[:3], ["include", "include", "exclude"], strict=True):
        record_vote(owner, pk, verdict)
        record_vote(ben, pk, verdict)
    record_vote(owner, ids[3], "include")
    token = issue_token(user=owner.user, name="test")
    run_jobs()

    def fetch_after_votes(verdict, remarks):
        # The worker's warm starts are rolled back with the database.
        with transaction.atomic(), patch.dict(load_review(owner.review).runs):
            for pk in ids[4:14]:
                record_vote(ben, pk, verdict, **remarks)
            record_vote(ben, ids[0], verdict, stage="full-text", **remarks)
            run_jobs()
            responses = fetch_all_responses(owner, token)
            transaction.set_rollback(True)
        return responses

    return fetch_after_votes


def find_differences(fetch_after_votes):
    include_responses = fetch_after_votes("include", {})
    exclude_responses = fetch_after_votes("exclude", {"reason": "Wrong outcome", "note": "secret"})
    return {url for url in include_responses if include_responses[url] != exclude_responses[url]}


def test_nothing_depends_on_a_colleagues_open_votes(fetch_after_votes):
    assert find_differences(fetch_after_votes) == set()


def test_lifting_blinding_is_logged_and_shows_the_votes(client, owner, fetch_after_votes):
    client.post(build_url("blinding", owner), {"blinded": "no"})
    assert "Lifted blinding" in client.get(build_url("audit", owner)).text
    assert {build_url("citation", owner, get_pool_ids(owner)[4]), "/labels"} <= find_differences(
        fetch_after_votes
    )


def test_each_ranking_learns_from_its_reviewers_own_open_votes(owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, ids = add_member(owner, "ben"), get_pool_ids(owner)
    record_vote(ben, ids[0], "include")
    record_vote(owner, ids[1], "exclude")
    run_jobs()
    label_counts = {
        ranking.reviewer_id: (ranking.includes, ranking.excludes)
        for ranking in owner.review.rankings.all()
    }
    assert label_counts == {None: (0, 0), ben.user_id: (1, 0), owner.user_id: (0, 1)}


def test_a_third_person_sees_a_conflict_only_after_a_logged_act(client, owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, cy, first = add_member(owner, "ben"), add_member(owner, "cy"), get_pool_ids(owner)[0]
    record_vote(ben, first, "include", note="secret")
    record_vote(cy, first, "exclude")
    pages = [
        build_url("conflicts", owner),
        build_url("citation", owner, first),
        build_url("audit", owner),
    ]
    pages.append(f"{build_url('conflicts', owner)}?citation={first}&stage=abstract")
    assert not any("secret" in client.get(page).text for page in pages)
    assert "ben and cy" not in client.get(build_url("team", owner)).text
    client.post(build_url("become_adjudicator", owner))
    assert all("secret" in client.get(page).text for page in pages)
    assert "Lifted their own blinding" in client.get(build_url("audit", owner)).text


def test_a_third_persons_lists_and_counts_do_not_tell_conflicts_from_half_screened_records(owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, cy, ids = add_member(owner, "ben"), add_member(owner, "cy"), get_pool_ids(owner)
    for member, pk in [(ben, ids[0]), (ben, ids[1]), (cy, ids[2]), (owner, ids[3]), (cy, ids[3])]:
        record_vote(member, pk, "include")
    page_urls = [build_url(name, owner) for name in ("overview", "report", "conflicts")]
    page_urls += [f"{build_url('citations', owner)}?status={status}" for status in STATUS_CHOICES]
    page_urls.append(build_url("screen", owner, "abstract"))

    def get_pages():
        return [
            CSRF_TOKEN_PATTERN.sub(b"", make_client(owner).get(page).content) for page in page_urls
        ]

    before = get_pages()
    with patch(
        "screening.decisions.labels.invalidate_rankings"
    ):  # keeps the ranking's status equal
        record_vote(cy, ids[0], "exclude")
    assert get_pages() == before


def test_a_third_vote_on_a_hidden_conflict_is_not_independent(owner):
    set_protocol(owner, abstract_reviewers=2)
    first = get_pool_ids(owner)[0]
    record_vote(add_member(owner, "ben"), first, "include")
    record_vote(add_member(owner, "cy"), first, "exclude")
    record_vote(owner, first, "include")
    assert owner.review.labels.filter(saw_others=True).get().reviewer == owner.user


def test_the_next_card_does_not_tell_whether_the_colleague_agreed(owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, card = add_member(owner, "ben"), open_screen(owner)
    next_cards = []
    for colleague_verdict in ("include", "exclude"):
        with transaction.atomic():
            record_vote(ben, card.citation_id, colleague_verdict)
            text = card.submit_decision(verdict="include").text
            next_cards.append(re.sub(r'name="(base_voted_at|csrf\w+)" value="[^"]*"', "", text))
            transaction.set_rollback(True)
    assert next_cards[0] == next_cards[1]
