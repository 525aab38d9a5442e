import re

import pytest
from django.core.files.storage import default_storage
from django.test import Client
from django.utils import timezone

from citesift.accounts.models import User
from citesift.ml.agreement import Agreement, measure_agreement
from screening.core.exceptions import ActionError
from screening.models import Citation, Invitation, Review
from tests.reviews import (
    add_member,
    build_url,
    get_outcome,
    get_pool_ids,
    make_client,
    record_vote,
    run_jobs,
    set_protocol,
)
from tests.site import PASSWORD


def create_invitation_link(client, owner, role="reviewer"):
    page = client.post(build_url("invite", owner), {"role": role})
    return re.search(r'value="(http[^"]+)"', page.text)[1]


def sign_up(link, username):
    return Client().post(link, {"username": username, "password1": PASSWORD, "password2": PASSWORD})


@pytest.fixture
def ben(owner):
    set_protocol(owner, abstract_reviewers=2, full_text_reviewers=2)
    return add_member(owner, "ben")


def test_an_invitation_works_once(client, owner):
    link = create_invitation_link(client, owner, "viewer")
    client.post(link)  # the owner's own click must not use it up
    assert sign_up(link, "ben").url == build_url("overview", owner)
    assert sign_up(link, "eve").status_code == 404
    roles = dict(owner.review.memberships.values_list("user__username", "role"))
    assert roles == {"ada": "owner", "ben": "viewer"}
    assert User.objects.count() == 2


def test_an_invitation_expires_and_can_be_revoked(client, owner):
    expired = create_invitation_link(client, owner)
    Invitation.objects.update(expires_at=timezone.now())
    revoked = create_invitation_link(client, owner)
    client.post(build_url("revoke_invitation", owner, Invitation.objects.latest("pk").pk))
    assert [sign_up(link, "eve").status_code for link in (expired, revoked)] == [404, 404]


def test_a_removed_member_loses_access_and_keeps_their_decisions(client, owner):
    ben, first = add_member(owner, "ben"), get_pool_ids(owner)[0]
    record_vote(ben, first, "include")
    page = client.post(build_url("change_role", owner, ben.pk), {"remove": ""}, follow=True)
    assert "Former member" in page.text
    assert get_outcome(owner, first) == "include"
    assert make_client(ben).get(build_url("overview", owner)).status_code == 404


def test_the_last_owner_cannot_leave(client, owner):
    page = client.post(build_url("change_role", owner, owner.pk), {"role": "viewer"}, follow=True)
    assert "needs an owner" in page.text
    assert owner.review.memberships.get().role == "owner"


@pytest.mark.parametrize(
    ("first_verdict", "second_verdict", "expected"),
    [
        ("include", "include", "include"),
        ("maybe", "include", "include"),
        ("maybe", "maybe", "maybe"),
        ("exclude", "exclude", "exclude"),
        ("maybe", "exclude", "conflict"),
        ("exclude", "include", "conflict"),
    ],
)
def test_two_votes_settle_towards_keeping_a_record(
    owner, ben, first_verdict, second_verdict, expected
):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, first_verdict)
    assert get_outcome(owner, first) == "waiting"
    record_vote(ben, first, second_verdict)
    assert get_outcome(owner, first) == expected


def test_a_conflict_is_adjudicated_undone_and_reopened_by_a_changed_vote(client, owner, ben):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include", note="Looks right")
    with pytest.raises(ActionError):
        record_vote(owner, first, "include", origin="adjudicated")
    record_vote(ben, first, "exclude", note="Too young")
    page = client.get(build_url("conflicts", owner)).text
    assert "Looks right" in page
    assert "Too young" in page

    def adjudicate_conflict(verdict):
        client.post(
            build_url("conflicts", owner),
            {"citation": first, "stage": "abstract", "verdict": verdict},
        )
        return get_outcome(owner, first)

    assert [
        adjudicate_conflict("exclude"),
        adjudicate_conflict(""),
        adjudicate_conflict("exclude"),
    ] == ["exclude", "conflict", "exclude"]
    record_vote(ben, first, None, note="Mean age 40")
    assert get_outcome(owner, first) == "exclude"
    record_vote(owner, first, "maybe")
    assert get_outcome(owner, first) == "conflict"
    assert adjudicate_conflict("exclude") == "exclude"


def test_full_text_exclusions_must_agree_on_the_reason(owner, ben):
    first = get_pool_ids(owner)[0]
    for member in (owner, ben):
        record_vote(member, first, "include")
    record_vote(owner, first, "exclude", stage="full-text", reason="Wrong outcome")
    record_vote(ben, first, "exclude", stage="full-text", reason="Wrong population")
    assert get_outcome(owner, first, "full-text") == "conflict"
    record_vote(ben, first, None, stage="full-text", reason="Wrong outcome")
    assert get_outcome(owner, first, "full-text") == "exclude"


def test_a_changed_protocol_applies_to_what_is_screened_already(owner):
    first = get_pool_ids(owner)[0]
    record_vote(owner, first, "include")
    set_protocol(owner, abstract_reviewers=2)
    assert get_outcome(owner, first) == "waiting"
    assert "abstract reviewers from “1” to “2”" in owner.review.events.latest("pk").text


def test_kappa_matches_a_worked_example():
    # Observed agreement 0.7, expected by chance 0.5. Fleiss, Cohen and Everitt's SE is 0.127.
    counts = {(True, True): 20, (True, False): 5, (False, True): 10, (False, False): 15}
    result = measure_agreement(counts)
    assert result.raw == pytest.approx(0.7)
    assert result.kappa == pytest.approx(0.4)
    assert (result.kappa_low, result.kappa_high) == pytest.approx((0.151, 0.649), abs=0.001)
    assert measure_agreement({(False, False): 9}) == Agreement(9, 1.0)
    assert measure_agreement({(False, False): 9, (True, True): 1}) == Agreement(10, 1.0, 1.0)


def test_the_team_page_gives_agreement_and_progress(client, owner, ben):
    pairs = [("include", "maybe"), ("include", "exclude"), *[("exclude", "exclude")] * 2]
    for pk, (owner_verdict, ben_verdict) in zip(get_pool_ids(owner), pairs, strict=False):
        record_vote(owner, pk, owner_verdict)
        record_vote(ben, pk, ben_verdict)
    page = client.get(build_url("team", owner)).text
    assert all(text in page for text in ("75%", "0.50 (", "Voted on 4 abstracts"))


def test_deleting_takes_the_title_and_leaves_nothing(
    client, owner, django_capture_on_commit_callbacks
):
    upload = owner.review.sources.get().file.name
    record_vote(owner, get_pool_ids(owner)[0], "include")
    client.post(build_url("delete_review", owner), {"title": "yes"})
    assert Review.objects.exists()
    with django_capture_on_commit_callbacks(execute=True):
        client.post(build_url("delete_review", owner), {"title": "Falls"})
    assert Review.objects.count() == 0
    run_jobs()
    assert Citation.objects.count() == 0
    assert not default_storage.exists(upload)


def test_saving_unchanged_settings_records_no_change(client, owner):
    form = client.get(build_url("settings", owner)).context["form"]
    form_values = {field.name: str(field.value()).replace("\n", "\r\n") for field in form}
    assert client.post(build_url("settings", owner), form_values).status_code == 302
    assert not owner.review.events.filter(kind="settings").exists()


@pytest.mark.parametrize("change", [{"remove": ""}, {"role": "reviewer"}])
def test_an_owners_invitations_end_with_their_ownership(client, owner, change):
    ben = add_member(owner, "ben", "owner")
    link = create_invitation_link(make_client(ben), ben, "owner")
    client.post(build_url("change_role", owner, ben.pk), change)
    assert make_client(ben).post(link).status_code == 404
    assert sign_up(link, "eve").status_code == 404
    assert not Invitation.objects.exists()


def test_a_deactivated_owners_invitations_do_not_work(owner):
    ben = add_member(owner, "ben", "owner")
    link = create_invitation_link(make_client(ben), ben, "owner")
    User.objects.filter(pk=ben.user_id).update(is_active=False)
    assert sign_up(link, "eve").status_code == 404


def test_open_invitations_name_their_invitee_and_author(client, owner):
    for invitee in ("Ben", "Cy"):
        client.post(build_url("invite", owner), {"role": "reviewer", "invitee": invitee})
    page = client.get(build_url("team", owner)).text
    for invitation, invitee in zip(Invitation.objects.order_by("pk"), ("Ben", "Cy"), strict=True):
        assert f"<strong>{invitee}</strong>" in page
        assert f"No. {invitation.pk}, by ada, until" in page
