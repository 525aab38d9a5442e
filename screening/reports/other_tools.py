"""Builds the methods text's statements on votes and decisions that were made in other tools."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from screening.models import Origin, Review, SourceState
from screening.models.citation import build_canonical_id
from screening.registries.stages import STAGES
from screening.reports.wording import format_count
from screening.teams.agreement import SharedRecord


def filter_counted_labels(review: Review, stage: str, origin: Origin) -> QuerySet[Any]:
    """Return the labels with a verdict on records at `stage`, with their record's `group_id`."""
    labels = review.labels.filter(stage=stage, origin=origin).exclude(verdict="")
    return labels.annotate(group_id=build_canonical_id("citation")).filter(
        group_id__in=review.decisions.filter(stage=stage).values("citation")
    )


def list_tools(review: Review) -> list[str]:
    """Return the other tools in which a vote or decision that still counts was made."""
    labels = review.labels.exclude(tool="").exclude(verdict="").exclude(origin=Origin.REVOKED)
    withdrawn = {"origin": Origin.IMPORTED, "citation__source__state": SourceState.REMOVED}
    labels = labels.exclude(**withdrawn).annotate(group_id=build_canonical_id("citation"))
    counted_labels = labels.filter(group_id__in=review.decisions.values("citation"))
    return sorted(counted_labels.values_list("tool", flat=True).distinct())


def describe_moved_votes(
    review: Review, stage: str, shared_records: Sequence[SharedRecord]
) -> list[str]:
    """Return no sentence unless a vote at `stage` was moved in. They reveal no verdict."""
    labels = filter_counted_labels(review, stage, Origin.MOVED)
    record_ids = defaultdict(list)  # by tool, with one entry for each voter
    for tool, group_id, _ in labels.values_list("tool", "group_id", "reviewer").distinct():
        record_ids[tool].append(group_id)
    sentences = [
        f"We imported {format_count(len(ids), 'vote')} on "
        f"{format_count(len(set(ids)), STAGES[stage].noun)} that had been made in {tool}."
        for tool, ids in sorted(record_ids.items())
    ]
    if any(record.has_moved_vote for record in shared_records):
        sentences.append(
            "[CiteSift has no record of who could see the imported votes, or of any discussion "
            "before the export. Say whether reviewers were blinded to each other's votes.]"
        )
    return sentences


def format_decision_origins(review: Review, stage: str) -> str:
    """Return where the imported decisions at `stage` come from, as in "Covidence or elsewhere"."""
    labels = filter_counted_labels(review, stage, Origin.IMPORTED)
    tools = labels.filter(citation__source__state=SourceState.DONE).values_list("tool", flat=True)
    return " or ".join(sorted(tool or "elsewhere" for tool in tools.distinct())) or "elsewhere"


def list_moved_adjudication_ids(review: Review, stage: str) -> set[int]:
    """Return the records whose latest adjudication at `stage` was made in another tool."""
    labels = filter_counted_labels(review, stage, Origin.ADJUDICATED).order_by("pk")
    return {pk for pk, tool in dict(labels.values_list("group_id", "tool")).items() if tool}
