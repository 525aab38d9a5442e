from itertools import count
from types import SimpleNamespace

from citesift.jobs.leases import claim_job
from citesift.jobs.models import Job, Queue
from citesift.jobs.runner import run_job
from screening.decisions.assignment import assign_next_citation
from screening.ranking.tasks import stale_rankings
from tests.reviews import add_member, get_pool_ids, record_vote, run_jobs, set_protocol


def create_team_with_open_votes(owner, team_size):
    set_protocol(owner, abstract_reviewers=2)
    team = [add_member(owner, f"reviewer{index}") for index in range(team_size)]
    for member, pk in zip(team, get_pool_ids(owner), strict=False):
        record_vote(member, pk, "include")
    run_jobs()
    return team


def get_current_rankings(review):
    review.refresh_from_db()
    return set(review.rankings.filter(revision=review.revision).values_list("reviewer", flat=True))


def test_a_vote_queues_one_job_that_updates_every_ranking(owner):
    team = create_team_with_open_votes(owner, 6)
    record_vote(team[3], get_pool_ids(owner)[20], "exclude")
    assert Job.objects.filter(state="queued").count() == 1
    run_jobs()
    assert get_current_rankings(owner.review) == {None, *(member.user_id for member in team)}


def test_after_its_time_slice_a_job_leaves_the_less_stale_rankings_to_another(owner, monkeypatch):
    team = create_team_with_open_votes(owner, 3)
    record_vote(team[0], get_pool_ids(owner)[20], "exclude")
    owner.review.rankings.filter(reviewer=team[2].user).update(revision=1)
    clock = SimpleNamespace(monotonic=count(0, 0.6 * stale_rankings.TIME_SLICE_SECONDS).__next__)
    monkeypatch.setattr(stale_rankings, "time", clock)
    run_job(claim_job(Queue.RANKING))
    assert get_current_rankings(owner.review) == {team[2].user_id}
    run_jobs()
    assert get_current_rankings(owner.review) == {None, *(member.user_id for member in team)}


def test_whoever_has_no_open_vote_left_goes_back_to_the_shared_ranking(owner):
    first, second = create_team_with_open_votes(owner, 2)
    record_vote(owner, get_pool_ids(owner)[0], "include")
    run_jobs()
    assert get_current_rankings(owner.review) == {None, second.user_id}
    assert not owner.review.rankings.filter(reviewer=first.user).exists()


def test_a_record_is_shown_to_only_as_many_as_it_needs_votes(owner):
    set_protocol(owner, abstract_reviewers=2)
    team = [owner, *(add_member(owner, name) for name in ("ben", "cy", "di"))]

    def get_assigned_id(member):
        return assign_next_citation(member=member, stage="abstract").pk

    first_id, second_id, third_id = (get_assigned_id(member) for member in team[:3])
    assert first_id == second_id != third_id
    record_vote(owner, first_id, "exclude")  # and Ben's will be the second
    assert [get_assigned_id(member) for member in team[1:]] == [first_id, third_id, third_id]
