"""Filters and sorts the ranked list, for the list page, the downloads and the API."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from django.db.models import Count, F, Max, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce, Lower, NullIf

from citesift.bibliography.exports import APPENDED_COLUMNS, RECORD_COLUMNS
from citesift.bibliography.identifiers import strip_doi_resolver
from citesift.db.batches import iterate_batches
from citesift.db.ids import inline_ids
from screening.citations.export_cells import DecisionCellLoader, DecisionCells
from screening.core.member_rows import filter_own_votes
from screening.decisions.blinding import annotate_status, filter_unvoted_in_progress
from screening.models import (
    PASSING_OUTCOMES,
    SETTLED_OUTCOMES,
    Citation,
    Decision,
    Membership,
    Outcome,
    Review,
    Stage,
    Vote,
)
from screening.models.ranking import ID_TYPECODE
from screening.ranking.ranks import IdArray, RankIndex, fetch_ids, sort_by_ranking
from screening.registries.stages import STAGES

SEARCH_FIELDS = [
    *("title", "abstract", "authors", "journal", "keywords"),
    *("doi", "pmid", "nct_id", "registry_ids"),
]
STATUS_CHOICES = {
    "": "Any status",
    "unscreened": "Not screened",
    "kept": "Included or Maybe",
    **dict(Outcome.choices),
    "awaiting-me": "In progress, without my vote",
    "mine": "I have voted",
    "noted": "With my note",
}
ORDER_CHOICES = {
    "": "Best first",
    "recent": "My latest votes first",
    "year": "Newest first",
    "title": "Title",
}
# SQLite and PostgreSQL sort NULL and upper case differently, so both are specified.
SORT_KEYS = {"year": F("year").desc(nulls_last=True), "title": Lower("title").asc()}
RANKED_LIST_COLUMNS = [
    *("rank", "score", "decision", "id"),
    *RECORD_COLUMNS,
    *("reason", "note", "my_vote", "full_text_decision", "full_text_reason"),
    *("source", "citesift_id"),
    *("stage", "stage_decision", "stage_reason", "votes"),
    *APPENDED_COLUMNS,
]
NO_DECISIONS = DecisionCells()


@dataclass(frozen=True)
class Selection:
    search: str = ""
    stage: str = ""  # empty for the latest stage at which each record is settled
    status: str = ""
    source: int | None = None
    order: str = ""

    @property
    def stages(self) -> list[str]:
        return [self.stage] if self.stage else list(STAGES)


class RankedList:
    """The citations that `selection` matches. Ranks refer to the member's whole pool."""

    def __init__(self, member: Membership, selection: Selection) -> None:
        self.member, self.stage = member, selection.stage
        self.rank_index = RankIndex(member)
        self.ids = as_sequence(self._sort_ids(select_citations(member, selection), selection))

    def _sort_ids(self, citations: QuerySet[Citation], selection: Selection) -> IdArray:
        if sort_key := SORT_KEYS.get(selection.order):
            return fetch_ids(citations.order_by(sort_key, "pk"))
        ordered_ids = self.rank_index.ranked_ids
        if selection.order == "recent":
            votes = filter_own_votes(self.member).filter(
                review=self.member.review, stage__in=selection.stages
            )
            latest_votes = votes.values("citation").annotate(time=Max("voted_at"))
            ordered_ids = fetch_ids(latest_votes.order_by("-time"), "citation")
        return sort_by_ranking(ordered_ids, fetch_ids(citations))

    def group_by_decision(self) -> dict[str, Sequence[int]]:
        groups, remaining_ids = {}, np.asarray(self.ids)
        for outcome in SETTLED_OUTCOMES:
            decisions = filter_settled(self.member.review, self.stage, [outcome])
            has_outcome = np.isin(remaining_ids, fetch_ids(decisions, "citation"))
            groups[outcome], remaining_ids = remaining_ids[has_outcome], remaining_ids[~has_outcome]
        groups["undecided"] = remaining_ids
        return {name: as_sequence(ids) for name, ids in groups.items() if len(ids)}

    # These are cached, because a download by decision calls `iterate_rows` once for each file.

    @cached_property
    def _has_colliding_ids(self) -> bool:
        return has_colliding_ids(self.member.review)

    @cached_property
    def _cell_loader(self) -> DecisionCellLoader:
        return DecisionCellLoader(self.member, self.stage)

    @cached_property
    def _source_names(self) -> dict[int, str]:
        return dict(self.member.review.sources.values_list("pk", "name"))

    @cached_property
    def _copy_sources(self) -> IdArray:
        """One row for each merged copy, with its canonical id and its source id."""
        citations = self.member.review.citations.filter_identified()
        rows = citations.filter(duplicate_of__isnull=False).values_list("duplicate_of", "source")
        return np.fromiter(rows.iterator(), (ID_TYPECODE, 2))

    @cached_property
    def _labelled_ids(self) -> IdArray:
        tables = (self.member.review.decisions, self.member.review.votes)
        return np.concatenate([fetch_ids(table.all(), "citation") for table in tables])

    def iterate_rows(
        self, ids: Sequence[int], *, unique_ids: bool = False
    ) -> Iterator[tuple[object, ...]]:
        """Yield one row of RANKED_LIST_COLUMNS for each of `ids`.

        With `unique_ids`, `id` holds CiteSift's ids throughout if the files' own ones collide.
        """
        uses_original_ids = not (unique_ids and self._has_colliding_ids)
        loader, source_names = self._cell_loader, self._source_names
        copy_sources = self._copy_sources
        is_labelled = iter(np.isin(ids, self._labelled_ids))
        for batch in iterate_batches(ids):
            labelled_batch = list(compress(batch, is_labelled))
            decision_cells = loader.load_cells(labelled_batch) if labelled_batch else {}
            copy_source_ids: dict[int, list[int]] = {}
            for canonical_id, source_id in copy_sources[
                np.isin(copy_sources[:, 0], batch)
            ].tolist():
                copy_source_ids.setdefault(canonical_id, []).append(source_id)
            ranks = self.rank_index.get_ranks(batch)
            record_cells = {row[0]: row for row in fetch_record_cells(batch)}
            for pk in batch:
                _, source_id, original_id, *bibliographic = record_cells[pk]
                cells = decision_cells.get(pk, NO_DECISIONS)
                rank, score = ranks.get(pk, (None, None))
                record_id = (uses_original_ids and original_id) or pk
                source_cell = source_names.get(source_id, "")
                if pk in copy_source_ids:
                    source_cell = "; ".join(
                        source_names[key] for key in sorted({source_id, *copy_source_ids[pk]})
                    )
                yield (
                    *(rank, score and round(score, 6), cells.decision, record_id),
                    *bibliographic[: len(RECORD_COLUMNS)],
                    *(cells.reason, cells.note, cells.my_vote),
                    *(cells.full_text_decision, cells.full_text_reason, source_cell, pk),
                    *(cells.stage, cells.stage_decision, cells.stage_reason, cells.votes),
                    *bibliographic[len(RECORD_COLUMNS) :],
                )


def has_colliding_ids(review: Review) -> bool:
    """Return whether two records of the pool have the same value in the column `id`."""
    record_id = Coalesce(
        NullIf("original_id", Value("")), Cast("pk", TextField()), output_field=TextField()
    )
    counts = review.citations.filter_pool().aggregate(
        total=Count("pk"), distinct=Count(record_id, distinct=True)
    )
    return counts["distinct"] < counts["total"]


def filter_settled(review: Review, stage: str, outcomes: Sequence[str]) -> QuerySet[Decision]:
    """Return the decisions with `outcomes` at `stage`, or else at each record's latest settled."""
    decisions = review.decisions.filter(outcome__in=outcomes)
    if stage:
        return decisions.filter(stage=stage)
    assessed = review.decisions.filter(stage=Stage.FULL_TEXT, outcome__in=SETTLED_OUTCOMES)
    return decisions.filter(Q(stage=Stage.FULL_TEXT) | ~Q(citation__in=assessed.values("citation")))


def as_sequence(ids: IdArray) -> Sequence[int]:
    """Return a view of `ids` without copying, whose items are Python ints."""
    return ids.data


def fetch_record_cells(ids: list[int]) -> QuerySet:
    citations = Citation.objects.filter(pk__in=inline_ids(ids))
    return citations.values_list("pk", "source", "original_id", *RECORD_COLUMNS, *APPENDED_COLUMNS)


def select_citations(member: Membership, selection: Selection) -> QuerySet[Citation]:
    review = member.review
    citations: QuerySet[Citation] = review.citations.filter_pool()
    if selection.stage and (previous := STAGES[selection.stage].previous):
        passed = review.decisions.filter(stage=previous, outcome__in=PASSING_OUTCOMES)
        citations = citations.filter(pk__in=passed.values("citation"))
    if selection.source:
        copies = review.citations.filter(source=selection.source, duplicate_of__isnull=False)
        citations = citations.filter(
            Q(source=selection.source) | Q(pk__in=copies.values("duplicate_of"))
        )
    return citations.filter(
        build_status_condition(member, selection), build_search_condition(selection.search)
    )


def build_status_condition(member: Membership, selection: Selection) -> Q:
    review, stages, status = member.review, selection.stages, selection.status
    decisions = review.decisions.filter(stage__in=stages)
    user_votes = Vote.objects.filter(review=review, stage__in=stages, reviewer=member.user_id)
    match status:
        case "":
            return Q()
        case "unscreened":
            return ~Q(pk__in=decisions.values("citation"))
        case "awaiting-me":
            in_progress = (filter_unvoted_in_progress(member, stage) for stage in stages)
            return Q(*(Q(pk__in=rows.values("citation")) for rows in in_progress), _connector=Q.OR)
        case "mine":
            return Q(pk__in=user_votes.exclude(verdict="").values("citation"))
        case "noted":
            return Q(pk__in=user_votes.exclude(note="").values("citation"))
        case Outcome.WAITING | Outcome.CONFLICT:
            return Q(
                pk__in=annotate_status(decisions, member)
                .filter(Q(status=status))
                .values("citation")
            )
    settled = filter_settled(
        review, selection.stage, PASSING_OUTCOMES if status == "kept" else [status]
    )
    return Q(pk__in=settled.values("citation"))


def build_search_condition(search: str) -> Q:
    """Require each word or quoted phrase of `search` to occur in one of SEARCH_FIELDS."""
    condition = Q()
    for phrase, word in re.findall(r'["“]([^"”]+)["”]|(\S+)', search):
        term = strip_doi_resolver(phrase or word)
        # SQLite's LIKE ignores letter case only in ASCII.
        lookup, value = ("icontains", term) if term.isascii() else ("iregex", re.escape(term))
        condition &= Q(*((f"{field}__{lookup}", value) for field in SEARCH_FIELDS), _connector=Q.OR)
    return condition
