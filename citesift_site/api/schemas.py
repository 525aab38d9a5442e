"""The request and response schemas of the review operations."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from ninja import Field, Schema

from screening.imports.moves.summary import load_summary
from screening.imports.repeats import count_repeats
from screening.models import FileDecisions, Source, Stage, Verdict


class ReviewIn(Schema):
    title: str
    question: str = ""
    inclusion_criteria: str = ""
    exclusion_criteria: str = ""


class ReviewOut(ReviewIn):
    id: int
    abstract_reviewers: int
    full_text_reviewers: int
    reasons: list[str]
    pool_size: int


class ProgressOut(Schema):
    total: int
    included: int
    maybe: int
    excluded: int
    not_retrieved: int
    in_progress: int
    unread: int


class ReviewDetail(Schema):
    review: ReviewOut
    role: str
    progress: dict[str, ProgressOut] = Field(description="By stage")


class FiguresOut(Schema):
    rule: str
    target_recall: int = Field(description="Per cent")
    confidence: int = Field(description="Per cent")
    is_met: bool
    found: int = Field(description="The Includes and Maybes that count towards the target")
    outside_includes: int = Field(description="Those imported, and not from this same search")
    draws: int = Field(description="Settled records that were served in order since the restart")
    unread: int
    in_progress: int
    p_value: float = Field(description="Of the hypergeometric test as published, whatever the rule")
    corrected_p_value: float | None = Field(
        description="Corrected for repeated looks. Null for a stop recorded by release 0.1.0"
    )
    most_missed: int = Field(description="Its bound on the includes among the unsettled records")


class StoppingOut(Schema):
    now: FiguresOut = Field(alias="figures")
    caveat: str = Field(alias="rule.caveat", description="An empirical rule's measured miss rate")
    needed: int = Field(description="Records still to settle, if none of them is an include")
    stopped_at: datetime | None = Field(alias="review.stopped_at")
    at_stop: FiguresOut | None = Field(alias="recorded_figures")


class StopIn(Schema):
    stopped: bool = Field(description="False resumes screening")
    early: bool = Field(False, description="Stop even though the rule is not met")


class ProblemOut(Schema):
    line: int | None
    reason: str
    rejected: bool


class ImportOut(Schema):
    id: int
    name: str
    database: str
    state: Literal["importing", "failed", "done", "removed"]
    is_working: bool = Field(description="Whether a job is still reading it or storing decisions")
    error: str
    found: int
    imported: int
    rejected: int
    without_abstract: int
    awaits_choice: bool = Field(description="It has labels, which are not yet kept or ignored")
    same_search: bool = Field(alias="is_same_search", description="As set with its decisions")
    is_truncated: bool = Field(description="The file seems to be cut off")
    repeated: int = Field(
        description="Its records that PRISMA counts under another import of the same search. "
        "Known once duplicates have been merged"
    )
    problems: list[ProblemOut]
    tool: str = Field(description='The screening tool from which it can be moved in, or ""')
    voters: dict[str, int] = Field(description="The file's reviewers, with their numbers of votes")
    is_moved: bool

    @staticmethod
    def resolve_tool(source: Source) -> str:
        return load_summary(source).tool if "history" in source.details else ""

    @staticmethod
    def resolve_voters(source: Source) -> dict[str, int]:
        return dict(load_summary(source).voters) if "history" in source.details else {}

    @staticmethod
    def resolve_is_moved(source: Source) -> bool:
        return bool(source.move)

    @staticmethod
    def resolve_repeated(source: Source, context: dict[str, Any]) -> int:
        if "repeats" not in context:  # once for a whole list of imports
            context["repeats"] = count_repeats(source.review)
        repeats = context["repeats"].get(source.pk)
        return repeats.count if repeats else 0

    @staticmethod
    def resolve_state(source: Source) -> str:
        return "failed" if source.error and source.state == "importing" else source.state


class DecisionsIn(Schema):
    decisions: FileDecisions
    same_search: bool = Field(
        False, description="They were made on this same search, so includes count towards recall"
    )


class CitationOut(Schema):
    id: int
    title: str
    abstract: str
    authors: str
    year: int | None
    journal: str
    doi: str
    pmid: str
    nct_id: str
    reference_type: str = Field(description="Such as journal-article or thesis; empty if unknown")
    language: str
    issn: str
    isbn: str
    publisher: str
    pmcid: str
    accession_number: str
    registry_ids: str
    extra_fields: str = Field(description="Unmapped tags and columns, one “name: value” a line")
    is_retracted: bool


class NextOut(Schema):
    citation: CitationOut | None


class LabelIn(Schema):
    citation_id: int
    stage: Stage = Stage.ABSTRACT
    verdict: Verdict | Literal[""] | None = Field(None, description='"" withdraws your vote')
    reason: str | None = Field(None, description="Left as it is when absent")
    note: str | None = Field(None, description="Left as it is when absent")
    token: UUID | None = Field(None, description="Repeating a request with it does nothing")
    replace: bool = Field(True, description="If false, a verdict that stands is not overwritten")
    adjudicate: bool = Field(False, description="Settle a conflict instead of voting")


class LabelOut(Schema):
    id: int
    citation_id: int
    reviewer: str = Field(alias="reviewer.username")
    stage: str
    verdict: str
    reason: str
    note: str
    origin: str
    is_remark: bool = Field(description="It changes only the reason or note, and has no verdict")
    created_at: datetime
    reviewer_name: str = Field(alias="reviewer.get_full_name")
    tool: str = Field(description='The other tool that it was made in, or ""')
    made_at: datetime | None = Field(description="When it was made there, if that tool says")


class StatusOut(Schema):
    status: str | None = Field(description="The record's outcome, or null if it has no vote")


class RankingOut(Schema):
    count: int
    is_current: bool = Field(description="Whether it has learnt from every decision so far")
    items: list[dict[str, str | int | float | None]] = Field(description="Rows of the ranked CSV")
