import re

import pytest

from citesift.accounts.models import User
from screening.decisions.member_settings import enable_adjudicator
from screening.duplicates.actions import merge_citations
from screening.reviews.reasons import rename_reason
from screening.reviews.synthetic_records import generate_records
from tests.pages import get_methods_text
from tests.reviews import (
    add_member,
    add_records,
    build_url,
    get_pilot_ids,
    get_pool_ids,
    get_prisma_counts,
    make_client,
    make_user,
    parse_csv_rows,
    record_vote,
    run_jobs,
    set_protocol,
)
from tests.screening.archive.steps import (
    copy_review,
    download_archive,
    restore_archive,
    rewrite_archive,
)


@pytest.fixture
def archive(client, owner):
    add_records(owner, generate_records(33, include_fraction=0.3)[28:], keep_labels=True)
    set_protocol(owner, abstract_reviewers=2)
    ben, ids = add_member(owner, "ben"), get_pool_ids(owner)
    record_vote(owner, ids[0], "include", note="Заметка\nна две строки")
    record_vote(ben, ids[1], "exclude")
    merge_citations(member=owner, first_id=ids[0], second_id=ids[1])
    record_vote(owner, ids[0], "maybe", origin="adjudicated")
    record_vote(owner, ids[0], "exclude", stage="full-text", reason="Wrong outcome")
    record_vote(owner, ids[2], "include")
    run_jobs()
    return download_archive(client, owner)


def drop_columns(rows, *names):
    return sorted(tuple(value for name, value in row.items() if name not in names) for row in rows)


def test_a_review_comes_back_whole_with_its_history(client, owner, archive):
    copy = restore_archive(client, archive).context["member"]
    assert copy.review_id != owner.review_id

    def download_rows(member, name, *arguments):
        return parse_csv_rows(client.get(build_url(name, member, *arguments)))

    assert download_rows(copy, "prisma_csv") == download_rows(owner, "prisma_csv")
    ranked_lists = [
        drop_columns(download_rows(member, "export", "csv"), "citesift_id", "rank", "score")
        for member in (copy, owner)
    ]
    assert ranked_lists[0] == ranked_lists[1]
    opened, *history = download_rows(copy, "audit_csv")
    assert "from an archive" in opened["text"]
    assert drop_columns(history, "records") == drop_columns(
        download_rows(owner, "audit_csv"), "records"
    )


def test_other_peoples_votes_wait_for_them_to_be_invited(client, owner, archive):
    ben = owner.review.memberships.get(user__username="ben")
    copy = restore_archive(client, archive).context["member"]
    assert not copy.review.labels.filter(reviewer=ben.user).exists()
    placeholder = copy.review.labels.filter(reviewer__is_placeholder=True).get().reviewer_id
    page = client.post(build_url("invite", copy), {"role": "reviewer", "replaces": placeholder})
    make_client(ben).post(re.search(r'value="(http[^"]+)"', page.text)[1])
    assert copy.review.votes.get(reviewer=ben.user).verdict == "exclude"


def test_an_archive_with_hidden_votes_takes_a_logged_act(client, owner):
    set_protocol(owner, abstract_reviewers=2)
    record_vote(add_member(owner, "ben"), get_pool_ids(owner)[0], "include")
    assert "still hidden from you" in client.post(build_url("archive", owner), follow=True).text
    client.post(
        build_url("source_remove", owner, owner.review.sources.get().pk), {"confirmed": "on"}
    )
    assert "still hidden from you" in client.post(build_url("archive", owner), follow=True).text
    assert client.post(build_url("archive", owner), {"unblind": "on"}).streaming
    assert "votes hidden from them" in client.get(build_url("audit", owner)).text


def test_someone_with_a_new_username_can_take_over_their_own_votes(archive, client):
    client.force_login(make_user("ada-at-work"))
    copy = restore_archive(client, archive).context["member"]
    placeholder = copy.review.labels.filter(reviewer__name="ada").earliest("pk").reviewer_id
    page = client.post(build_url("invite", copy), {"role": "reviewer", "replaces": placeholder})
    client.post(re.search(r'value="(http[^"]+)"', page.text)[1])
    assert copy.review.votes.filter(reviewer=copy.user).count() == 3
    assert copy.review.memberships.get().role == "owner"


def test_a_truncated_archive_opens_no_partial_review(client, archive):
    truncated = rewrite_archive(archive, "labels.jsonl", lambda old: old[: old.rindex(b'{"id"')])
    page = restore_archive(client, truncated)
    assert "not a whole" in page.text
    assert "Titles and abstracts" not in page.text


def invite_placeholder(client, copy, name):
    placeholder = copy.review.placeholders.get(name=name)
    page = client.post(build_url("invite", copy), {"role": "reviewer", "replaces": placeholder.pk})
    return re.search(r'value="(http[^"]+)"', page.text)[1]


def test_an_owner_cannot_take_over_a_colleagues_votes_beside_their_own(client, owner, archive):
    copy = restore_archive(client, archive).context["member"]
    link = invite_placeholder(client, copy, "ben")
    assert "This link is for ben" in client.get(link).text
    assert "cannot be joined" in client.post(link, follow=True).text
    assert copy.review.labels.filter(reviewer__is_placeholder=True).count() == 1
    make_client(owner.review.memberships.get(user__username="ben")).post(link)
    assert not copy.review.labels.filter(reviewer__is_placeholder=True).exists()


def test_an_owner_who_has_not_voted_is_still_not_the_colleague(client, owner):
    record_vote(add_member(owner, "ben"), get_pool_ids(owner)[0], "include")
    copy = copy_review(client, owner)
    client.post(invite_placeholder(client, copy, "ben"))
    assert not copy.review.labels.filter(reviewer=owner.user).exists()


def test_someone_who_only_adjudicated_can_be_invited(client, owner):
    set_protocol(owner, abstract_reviewers=2)
    ben, cy, first = add_member(owner, "ben"), add_member(owner, "cy"), get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    record_vote(ben, first, "exclude")
    enable_adjudicator(member=cy)
    record_vote(cy, first, "include", origin="adjudicated")
    copy = copy_review(client, owner)
    assert client.get(build_url("team", copy)).text.count("Invite them to carry on") == 2
    make_client(cy).post(invite_placeholder(client, copy, "cy"))
    assert copy.review.labels.get(origin="adjudicated").reviewer == cy.user


def test_deleting_a_review_deletes_its_placeholders_and_no_others(client, owner, archive):
    add_member(owner, "viewer", "viewer")
    archive = download_archive(client, owner)
    deleted, remaining = (restore_archive(client, archive).context["member"] for _ in range(2))
    client.post(build_url("delete_review", deleted), {"title": "Falls"})
    run_jobs()
    placeholders = set(User.objects.filter(is_placeholder=True))
    assert len(placeholders) == 2
    assert placeholders == set(remaining.review.placeholders.all())


def test_reasons_pilots_and_independence_come_back(client, owner):
    ben = add_member(owner, "ben")
    set_protocol(owner, pilot_size=2)
    for pk in get_pilot_ids(owner):
        record_vote(owner, pk, "include")
        record_vote(ben, pk, "exclude", reason="Wrong outcome")
    record_vote(ben, pk, "include")
    record_vote(owner, pk, "exclude", stage="full-text", reason="Wrong outcome")
    rename_reason(member=owner, key=4, base_name="Wrong outcome", name="No falls")
    copy = copy_review(client, owner)
    assert get_methods_text(copy) == get_methods_text(owner)
    assert get_prisma_counts(copy)["No falls"] == 1


def test_an_opened_pilot_waits_for_those_who_have_yet_to_carry_on(client, owner):
    ben, _ = add_member(owner, "ben"), add_member(owner, "cy")
    set_protocol(owner, pilot_size=1)
    for member in (owner, ben):
        record_vote(member, get_pilot_ids(owner)[0], "exclude")
    copy = copy_review(client, owner)
    make_client(ben).post(invite_placeholder(client, copy, "ben"))
    assert copy.review.decisions.get().outcome == "waiting"
    assert "waits for another reviewer to join" in client.get(build_url("overview", copy)).text
