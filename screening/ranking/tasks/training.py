"""Ranks a review's pool, for the whole team or for one blinded reviewer."""

import threading
from dataclasses import dataclass, field, replace
from uuid import UUID

import numpy as np

from citesift.jobs.runner import JobContext
from citesift.ml.ranking.ranker import WarmStart, sort_by_descending_score
from screening.core.transactions import open_review_transaction
from screening.models import Review
from screening.models.ranking import SCORE_TYPECODE
from screening.ranking.tasks.feature_cache import get_review_features, prune_feature_cache
from screening.ranking.tasks.features import ReviewFeatures
from screening.ranking.tasks.verdicts import RankingInput

MAX_LOADED_REVIEWS = 100  # each takes a file descriptor, and 7 bytes a citation for each ranking


@dataclass(frozen=True)
class TrainingRun:
    """What this worker last stored as one ranking."""

    revision: int
    input: RankingInput
    warm_start: WarmStart | None


@dataclass(frozen=True)
class LoadedReview:
    text_version: UUID
    features: ReviewFeatures
    runs: dict[int | None, TrainingRun] = field(default_factory=dict)  # by reviewer id


_loaded_reviews: dict[int, LoadedReview] = {}  # by review id, the least recently used first
_loaded_reviews_lock = threading.Lock()


def load_review(review: Review) -> LoadedReview:
    with _loaded_reviews_lock:
        loaded = _loaded_reviews.pop(review.pk, None)
    if loaded is None or loaded.text_version != review.text_version:
        del loaded  # unmaps the outdated file before it is deleted
        loaded = LoadedReview(review.text_version, get_review_features(review))
    with _loaded_reviews_lock:
        _loaded_reviews[review.pk] = loaded
        if len(_loaded_reviews) > MAX_LOADED_REVIEWS:
            del _loaded_reviews[next(iter(_loaded_reviews))]
    return loaded


def release_unused_features() -> None:
    """Unmap the features of deleted reviews, and prune the cache directory."""
    with _loaded_reviews_lock:
        for review_id in _loaded_reviews.keys() - set(Review.objects.values_list("pk", flat=True)):
            del _loaded_reviews[review_id]
    prune_feature_cache()


def update_ranking(
    context: JobContext,
    review: Review,
    revision: int,
    loaded: LoadedReview,
    reviewer_id: int | None,
    ranking_input: RankingInput,
) -> None:
    """Store the ranking of `reviewer_id`, or the team's if that is None, at `revision`."""
    previous_run = loaded.runs.get(reviewer_id)
    if previous_run and previous_run.input.is_equal(ranking_input):
        # The row has another revision if another worker has replaced it.
        stored = review.rankings.filter(reviewer=reviewer_id, revision=previous_run.revision)
        with context.open_transaction():
            if stored.update(revision=revision):
                loaded.runs[reviewer_id] = replace(previous_run, revision=revision)
                return
    ranker = loaded.features.ranker
    start = select_warm_start([previous_run, loaded.runs.get(None)], ranking_input)
    model = ranker.train_on_signs(ranking_input.signs, start)
    rows = sort_by_descending_score(model.scores)
    rows = rows[ranking_input.is_ranked[rows]]
    ranked_ids = loaded.features.ids[rows]
    ranking = {
        "revision": revision,
        "includes": np.count_nonzero(ranking_input.signs > 0),
        "excludes": np.count_nonzero(ranking_input.signs < 0),
        "queue": ranked_ids[~ranking_input.is_read[rows]].tobytes(),
        "order": ranked_ids.tobytes(),
        "scores": model.scores[rows].astype(SCORE_TYPECODE).tobytes(),
        "word_weights": b"" if reviewer_id else ranker.pack_word_weights(model),
    }
    store_ranking(context, review, reviewer_id, ranking)
    loaded.runs[reviewer_id] = TrainingRun(revision, ranking_input, model.warm_start)


def select_warm_start(
    runs: list[TrainingRun | None], ranking_input: RankingInput
) -> WarmStart | None:
    """Return the state of the run that has learnt the most of `ranking_input` and nothing else.

    A start leaves a trace in the scores, so it must contain no verdict that is now hidden.
    """
    usable_runs = [run for run in runs if run and ranking_input.contains_signs(run.input)]
    nearest_run = max(usable_runs, key=lambda run: np.count_nonzero(run.input.signs), default=None)
    return nearest_run.warm_start if nearest_run else None


def store_ranking(
    context: JobContext, review: Review, reviewer_id: int | None, ranking: dict[str, object]
) -> None:
    """Store the field values `ranking` for `reviewer_id`, or for the team if that is None.

    Inserting a row needs the review's lock, for which votes wait. A reviewer's row is therefore
    inserted empty, and filled without that lock.
    """
    stored = review.rankings.filter(reviewer=reviewer_id)
    if not stored.exists():
        empty = {"revision": 0, "includes": 0, "excludes": 0}
        with open_review_transaction(context, review):
            review.rankings.create(reviewer_id=reviewer_id, **(empty if reviewer_id else ranking))
        if not reviewer_id:
            return
    with context.open_transaction():
        stored.update(**ranking)
