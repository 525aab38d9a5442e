"""Evaluates a review's stopping rule. Only settled decisions count, so no vote is revealed."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Length
from django.utils import timezone
from numpy.typing import NDArray

from citesift.ml.stopping import hypergeometric
from citesift.ml.stopping.rules import RULES, StoppingRule, count_required_draws
from citesift.ml.stopping.sequence import ScreeningSequence
from citesift.stored_formats import StoredField, StoredSchema
from screening.decisions.progress import StageProgress, get_progress
from screening.decisions.typed_records import list_typed_ids, subtract_records
from screening.models import (
    PASSING_OUTCOMES,
    SETTLED_OUTCOMES,
    Citation,
    Decision,
    Label,
    Origin,
    Outcome,
    PairState,
    Review,
    SourceKind,
    SourceState,
    Stage,
)
from screening.models.citation import build_canonical_id
from screening.ranking.queries import ID_BYTES
from screening.registries.source_types import list_screened_kinds


def filter_draws(review: Review) -> QuerySet[Decision]:
    """Return the decisions whose first vote came from the ranked queue, in reading order."""
    draws = review.decisions.filter(stage=Stage.ABSTRACT, is_draw=True)
    return draws.order_by("read_at", "citation")


def load_draw_outcomes(draws: QuerySet[Decision]) -> NDArray[np.bool_]:
    """Return, for each settled decision of `draws`, whether it is an Include or a Maybe.

    Unsettled ones are dropped in Python, so that the query reads only one index.
    """
    outcomes = draws.values_list("outcome", flat=True)
    return np.array(
        [outcome in PASSING_OUTCOMES for outcome in outcomes if outcome in SETTLED_OUTCOMES],
        dtype=bool,
    )


def count_picked_excludes(review: Review, restart_time: datetime, typed_ids: list[int]) -> int:
    """Count the hand-picked excludes made since the first draw after `restart_time`."""
    draws = filter_draws(review).exclude(citation__in=typed_ids)
    first_draw_time = draws.filter(read_at__gt=restart_time).values("read_at")[:1]
    picked = review.decisions.filter(stage=Stage.ABSTRACT, is_draw=False, origin=Origin.PICKED)
    picked = picked.exclude(citation__in=typed_ids)
    return picked.filter(outcome=Outcome.EXCLUDE, read_at__gt=Subquery(first_draw_time)).count()


def count_outside_includes(review: Review, typed_ids: list[int]) -> int:
    """Count the kept records that were imported or moved in as kept, and not from this same search.

    They stay in this count when they merge with a search's copy or get a vote, since neither
    shows that screening would have found them. A draw was found by screening, so it is left out.
    """
    imported = Label.objects.filter(origin=Origin.IMPORTED, stage=Stage.ABSTRACT)
    later = imported.filter(citation=OuterRef("citation"), pk__gt=OuterRef("pk"))
    is_current = Q(~Exists(later), origin=Origin.IMPORTED) | Q(origin=Origin.MOVED)
    current = Label.objects.filter(is_current, stage=Stage.ABSTRACT, verdict__in=PASSING_OUTCOMES)

    def has_imported_include(*, is_same_search: bool) -> Q:
        labels = current.filter(citation__source__is_same_search=is_same_search)
        on_copy = labels.filter(citation__duplicate_of=OuterRef("citation"))
        return Q(Exists(labels.filter(citation=OuterRef("citation")))) | Q(Exists(on_copy))

    searched_decisions = review.decisions.exclude(citation__in=typed_ids)
    return searched_decisions.filter(
        has_imported_include(is_same_search=False),
        ~has_imported_include(is_same_search=True),
        stage=Stage.ABSTRACT,
        outcome__in=PASSING_OUTCOMES,
        is_draw=False,
    ).count()


def get_restart_time(review: Review) -> datetime | None:
    """Return when an import last changed the pool or its decisions, or None until it is ranked.

    Unranked records are served last regardless of their text, so draws are no evidence about them.
    """
    sources = review.sources.filter(
        state=SourceState.DONE, kind__in=list_screened_kinds(), imported__gt=0
    ).exclude(kind=SourceKind.TYPED)
    times: list[Any] = list(sources.values_list("ranked_at", flat=True))
    if last_label_time := find_last_imported_label_time(review):
        times.append(last_label_time)
    shared_ranking = review.rankings.filter(reviewer=None)
    ranked_count = sum(shared_ranking.values_list(Length("order"), flat=True)) // ID_BYTES
    if None in times or ranked_count < review.pool_size:
        return None
    return max(times, default=review.created_at)


def find_last_imported_label_time(review: Review) -> datetime | None:
    """Return the creation time of the latest imported label on a record of the pool."""
    canonical_id = build_canonical_id("citation", OuterRef)
    imported = Label.objects.filter(review=review.pk, origin=Origin.IMPORTED)
    in_pool = imported.filter(Exists(Citation.objects.filter_pool().filter(pk=canonical_id)))
    return in_pool.order_by("-created_at").values_list("created_at", flat=True).first()


def find_unread_duplicate_candidates(review: Review) -> list[int]:
    """Return the ids of unread records that may duplicate an include, such as an unmerged copy."""
    pairs = review.pairs.exclude(state=PairState.MERGED)
    decisions = Decision.objects.filter(stage=Stage.ABSTRACT)
    unread_ids: set[int] = set()
    for included_field, unread_field in (("first", "second"), ("second", "first")):
        unread_ids.update(
            pairs.filter(
                Exists(
                    decisions.filter(
                        citation=OuterRef(included_field), outcome__in=PASSING_OUTCOMES
                    )
                ),
                ~Exists(decisions.filter(citation=OuterRef(unread_field))),
                Exists(Citation.objects.filter_pool().filter(pk=OuterRef(unread_field))),
            ).values_list(unread_field, flat=True)
        )
    return sorted(unread_ids)


@dataclass(frozen=True)
class StoppingStatistics:
    """What a stop records. The p-values and `most_missed` are hypergeometric, whatever the rule.

    A stop recorded by release 0.1.0 lacks the last two fields: its test made no correction, and
    its `found` holds every imported include.
    """

    rule: str
    target_recall: int
    confidence: int
    is_met: bool
    found: int
    draws: int
    unread: int
    in_progress: int
    p_value: float
    most_missed: int
    corrected_p_value: float | None = None
    outside_includes: int = 0  # imported, not from this same search, and not in `found`

    @property
    def is_corrected(self) -> bool:
        return self.corrected_p_value is not None

    def is_stricter_than(self, recorded: "StoppingStatistics") -> bool:
        """Return whether this release asks more than the one that stored `recorded`."""
        is_affected = self.rule == "hypergeometric" or self.outside_includes > 0
        return is_affected and not recorded.is_corrected

    @property
    def least_recall(self) -> int:
        """The lower confidence bound of recall, in per cent, rounded down."""
        return 100 * self.found // max(1, self.found + self.most_missed)


# The format of `Review.stop_figures`.
STATISTICS_SCHEMA = StoredSchema(
    "the figures of the stop",
    StoredField("rule", str),
    StoredField("target_recall", int),
    StoredField("confidence", int),
    StoredField("is_met", bool),
    StoredField("found", int),
    StoredField("draws", int),
    StoredField("unread", int),
    StoredField("in_progress", int),
    StoredField("p_value", float),
    StoredField("most_missed", int),
    StoredField("corrected_p_value", float | None, default=None),
    StoredField("outside_includes", int, default=0),
)


def get_recorded_statistics(review: Review) -> StoppingStatistics | None:
    """Return the figures as they were at the stop, or None while screening goes on."""
    if not review.stopped_at:
        return None
    return StoppingStatistics(**STATISTICS_SCHEMA.load_values(review.stop_figures))


@dataclass(frozen=True)
class StoppingStatus:
    """The state of the stopping rule. Expensive values are computed on first access."""

    review: Review
    progress: StageProgress  # without typed records, which no search found
    sequence: NDArray[np.bool_]  # the outcomes of all draws since the review began
    reading: ScreeningSequence  # the rule's input: the draws since `get_restart_time`
    has_unranked: bool  # if true, no decision counts as a draw
    outside_includes: int

    @property
    def recorded_figures(self) -> StoppingStatistics | None:
        return get_recorded_statistics(self.review)

    @property
    def is_stricter_than_at_stop(self) -> bool:
        recorded = self.recorded_figures
        return recorded is not None and self.figures.is_stricter_than(recorded)

    @property
    def rule(self) -> StoppingRule:
        return RULES[self.review.stopping_rule]

    @property
    def levels(self) -> tuple[float, float]:
        return self.review.target_recall / 100, self.review.confidence / 100

    @property
    def was_restarted(self) -> bool:
        return len(self.reading.draws) < len(self.sequence)

    @cached_property
    def is_reached(self) -> bool:
        """Whether the settled decisions satisfy the rule. Unsettled includes may reverse this."""
        return bool(self.progress.settled) and self.rule.should_stop(self.reading, *self.levels)

    @cached_property
    def unread_duplicate_ids(self) -> list[int]:
        return find_unread_duplicate_candidates(self.review)

    @property
    def is_met(self) -> bool:
        return self.is_reached and not self.progress.in_progress and not self.unread_duplicate_ids

    @cached_property
    def needed(self) -> int:
        """The further draws without an include that would meet the rule. Also an API key."""
        return count_required_draws(self.rule, self.reading, *self.levels)

    @property
    def skippable_count(self) -> int:
        return min(self.progress.unread, self.reading.unread_count - self.needed)

    @property
    def includes_to_allow_one_miss(self) -> int:
        """The include count below which one missed include puts recall under the target."""
        return ceil(self.review.target_recall / (100 - self.review.target_recall))

    @cached_property
    def figures(self) -> StoppingStatistics:
        target, confidence = self.levels
        return StoppingStatistics(
            rule=self.review.stopping_rule,
            target_recall=self.review.target_recall,
            confidence=self.review.confidence,
            is_met=self.is_met,
            found=self.reading.include_count,
            draws=len(self.reading.draws),
            unread=self.progress.unread,
            in_progress=self.progress.in_progress,
            p_value=hypergeometric.compute_p_value(self.reading, target),
            most_missed=hypergeometric.compute_missed_upper_bound(self.reading, confidence),
            corrected_p_value=hypergeometric.compute_corrected_p_value(self.reading, target),
            outside_includes=self.outside_includes,
        )


def get_stopping_status(review: Review, progress: StageProgress | None = None) -> StoppingStatus:
    """Evaluate the rule. Counts are read first, so a concurrent vote cannot favour a stop."""
    progress = progress or get_progress(review)[Stage.ABSTRACT]
    typed_ids = list_typed_ids(review)
    progress = subtract_records(review, progress, typed_ids)
    draws = filter_draws(review).exclude(citation__in=typed_ids)
    restart_time = get_restart_time(review)
    has_unranked, restart_time = restart_time is None, restart_time or timezone.now()
    earlier_draws = load_draw_outcomes(draws.filter(read_at__lte=restart_time))
    recent_draws = load_draw_outcomes(draws.filter(read_at__gt=restart_time))
    other_include_count = progress.kept - int(recent_draws.sum())
    outside_includes = count_outside_includes(review, typed_ids) if other_include_count > 0 else 0
    known_include_count = max(0, other_include_count - outside_includes)
    picked_exclude_count = (
        count_picked_excludes(review, restart_time, typed_ids)
        if progress.settled > len(recent_draws) > 0
        else 0
    )
    reading = ScreeningSequence(
        recent_draws, progress.total - progress.settled, known_include_count, picked_exclude_count
    )
    sequence = np.concatenate([earlier_draws, recent_draws])
    return StoppingStatus(review, progress, sequence, reading, has_unranked, outside_includes)
