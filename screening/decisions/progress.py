"""Counts a review's decisions at each stage."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count

from screening.models import Decision, Outcome, Review, Stage
from screening.registries.stages import STAGES


@dataclass(frozen=True)
class StageProgress:
    """One stage's counts. They are the same for every member, and reveal no vote."""

    total: int
    included: int
    maybe: int
    excluded: int
    not_retrieved: int
    in_progress: int  # half-screened or in conflict

    @property
    def settled(self) -> int:
        return self.included + self.maybe + self.excluded + self.not_retrieved

    @property
    def kept(self) -> int:
        return self.included + self.maybe

    @property
    def started(self) -> int:
        """The number of records with a vote, which does not depend on whether votes agree."""
        return self.settled + self.in_progress

    @property
    def unread(self) -> int:
        return self.total - self.settled - self.in_progress


def get_progress(review: Review) -> dict[str, StageProgress]:
    decisions = review.decisions.values_list("stage", "outcome")
    return build_progress(review, decisions.annotate(Count("citation")))


def build_progress(review: Review, rows: Iterable[Sequence[Any]]) -> dict[str, StageProgress]:
    """Map each stage to its progress. `rows` are (stage, outcome, record count)."""
    counts = Counter({(stage, outcome): count for stage, outcome, count in rows})
    stages, total = {}, review.pool_size
    for stage in STAGES:
        stages[stage] = StageProgress(
            total=total,
            included=counts[stage, Outcome.INCLUDE],
            maybe=counts[stage, Outcome.MAYBE],
            excluded=counts[stage, Outcome.EXCLUDE],
            not_retrieved=counts[stage, Outcome.NOT_RETRIEVED],
            in_progress=counts[stage, Outcome.WAITING] + counts[stage, Outcome.CONFLICT],
        )
        total = stages[stage].kept
    return stages


def list_progress(reviews: Sequence[Review]) -> list[dict[str, StageProgress]]:
    rows = defaultdict(list)
    decisions = Decision.objects.filter(review__in=reviews).values_list(
        "review", "stage", "outcome"
    )
    for review_id, *row in decisions.annotate(Count("citation")):
        rows[review_id].append(row)
    return [build_progress(review, rows[review.pk]) for review in reviews]


def is_full_text_complete(review: Review, stages: dict[str, StageProgress]) -> bool:
    """Return whether every full text is settled, and abstract screening is finished or stopped."""
    abstracts, full_texts = stages[Stage.ABSTRACT], stages[Stage.FULL_TEXT]
    are_abstracts_complete = abstracts.settled == abstracts.total or review.stopped_at is not None
    return are_abstracts_complete and 0 < full_texts.total <= full_texts.settled
