import os
import time

import numpy as np
import pytest

from screening.models import Review
from screening.ranking.actions import invalidate_rankings
from screening.ranking.tasks import feature_cache, training
from screening.reviews.synthetic_records import generate_records
from tests.reviews import (
    add_member,
    add_records,
    get_pool_ids,
    make_review,
    record_vote,
    run_jobs,
    set_protocol,
)

RECORDS = generate_records(30, include_fraction=0.3)


def get_scores(member, reviewer=None):
    return bytes(member.review.rankings.get(reviewer=reviewer).scores)


def list_cache_files(member):
    return list(feature_cache.get_cache_directory().glob(f"{member.review_id}-*"))


def screen_records(members, indices):
    pool_ids = get_pool_ids(members[0])
    for index in indices:
        for member in members:
            record_vote(member, pool_ids[index], "include" if index % 3 else "exclude")
            run_jobs()


def rank_after_restart(member):
    training._loaded_reviews.clear()
    invalidate_rankings(member.review)
    run_jobs()


@pytest.mark.parametrize("was_settled", [False, True])
def test_a_hidden_verdict_changes_no_bit_of_a_colleagues_ranking(ada, was_settled):
    """With `was_settled`, the verdict was in the team's model until the protocol changed."""
    scores = []
    for hidden_verdict in ("include", "exclude"):
        owner = make_review(ada, RECORDS, abstract_reviewers=1 if was_settled else 2)
        colleague = add_member(owner, f"colleague-{hidden_verdict}")
        record_vote(colleague, get_pool_ids(owner)[20], hidden_verdict)
        screen_records([owner] if was_settled else [colleague, owner], range(6))
        set_protocol(owner, abstract_reviewers=2)
        run_jobs()
        screen_records([owner], range(6, 9))
        scores.append([get_scores(owner), get_scores(owner, ada)])
    assert scores[0] == scores[1]


def test_warm_started_scores_equal_those_trained_from_nothing(owner):
    screen_records([owner], range(15))
    warm_scores = np.frombuffer(get_scores(owner), "f")
    rank_after_restart(owner)
    cold_scores = np.frombuffer(get_scores(owner), "f")
    np.testing.assert_allclose(warm_scores, cold_scores, atol=0.1 * cold_scores.std())


def test_after_a_restart_features_come_from_the_cache(owner, monkeypatch):
    expected_scores = get_scores(owner)
    monkeypatch.setattr(feature_cache, "build_features", lambda review: 1 / 0)
    rank_after_restart(owner)
    assert owner.review.rankings.get().revision == owner.review.revision
    assert get_scores(owner) == expected_scores


@pytest.mark.parametrize("kept_fraction", [0, 0.001, 0.5])
def test_a_truncated_cache_file_is_rebuilt(owner, kept_fraction):
    expected_scores, (path,) = get_scores(owner), list_cache_files(owner)
    content = path.read_bytes()
    training._loaded_reviews.clear()
    path.write_bytes(content[: int(kept_fraction * len(content))])
    rank_after_restart(owner)
    assert path.read_bytes() == content
    assert get_scores(owner) == expected_scores


def test_a_review_is_ranked_when_the_cache_cannot_be_written(ada, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (tmp_path / "cache").write_text("a file in place of the directory")
    owner = make_review(ada, RECORDS)
    assert owner.review.rankings.get().revision == owner.review.revision


def test_outdated_unused_and_deleted_reviews_features_are_pruned(owner, ada):
    add_records(owner, generate_records(33, include_fraction=0.3)[30:])
    unused, deleted = make_review(ada, RECORDS[:5]), make_review(ada)
    assert [len(list_cache_files(member)) for member in (owner, unused)] == [1, 1]
    last_use = time.time() - feature_cache.UNUSED_FILE_RETENTION.total_seconds()
    os.utime(*list_cache_files(unused), (last_use, last_use))
    training.load_review(deleted.review)
    Review.objects.filter(pk=deleted.review_id).delete()
    training.release_unused_features()
    assert [len(list_cache_files(member)) for member in (owner, unused, deleted)] == [1, 0, 0]
    assert deleted.review_id not in training._loaded_reviews
