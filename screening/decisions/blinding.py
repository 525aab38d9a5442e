"""Decides who may see which votes. Every page, export and API response uses this module."""

from django.db.models import (
    Case,
    Exists,
    F,
    OuterRef,
    Q,
    QuerySet,
    Value,
    When,
)

from screening.core.member_rows import filter_own_votes
from screening.models import (
    SETTLED_OUTCOMES,
    Decision,
    Label,
    Membership,
    Origin,
    Outcome,
    SourceState,
    Stage,
    Vote,
)
from screening.models.citation import build_canonical_id
from screening.registries.stages import STAGES


def has_voted(member: Membership, citation_field: str = "citation") -> Exists:
    """Return a condition: `member` has voted on the outer row's `citation_field` and stage."""
    return Exists(
        filter_own_votes(member).filter(citation=OuterRef(citation_field), stage=OuterRef("stage"))
    )


def list_revealed_outcomes(member: Membership) -> list[str]:
    """Return the outcomes at which a blinded `member` sees votes without having voted."""
    return [*SETTLED_OUTCOMES, Outcome.CONFLICT] if member.is_adjudicator else SETTLED_OUTCOMES


def build_visibility_filter(member: Membership) -> Q:
    """Return a filter for the Decision rows whose votes `member` may see."""
    if not member.review.is_blinded:
        return Q(pk__isnull=False)
    return Q(outcome__in=list_revealed_outcomes(member)) | Q(has_voted(member))


def annotate_status(decisions: QuerySet[Decision], member: Membership) -> QuerySet[Decision]:
    """Annotate `status`: the outcome, or "waiting" for a conflict that `member` may not see."""
    status = Case(
        When(build_visibility_filter(member), F("outcome")), default=Value(Outcome.WAITING.value)
    )
    return decisions.annotate(status=status)


def filter_unvoted_in_progress(member: Membership, stage: str) -> QuerySet[Decision]:
    """Return the decisions that `member` sees as in progress and has not voted on.

    Hidden conflicts are among them. Omitting those would identify them by subtraction.
    """
    decisions = Decision.objects.filter(~has_voted(member), review=member.review_id, stage=stage)
    return decisions.filter(outcome__in=list_waiting_outcomes(member))


def list_waiting_outcomes(member: Membership) -> list[str]:
    """Return the outcomes that `member` sees as "waiting" on a record without their vote."""
    sees_conflicts = member.is_adjudicator or not member.review.is_blinded
    return [Outcome.WAITING] if sees_conflicts else [Outcome.WAITING, Outcome.CONFLICT]


def _build_vote_filter(member: Membership, citation_field: str) -> Q:
    if not member.review.is_blinded:
        return Q(pk__isnull=False)
    decision = Decision.objects.filter(citation=OuterRef(citation_field), stage=OuterRef("stage"))
    return Q(reviewer=member.user_id) | Q(Exists(decision.filter(build_visibility_filter(member))))


def build_copy_visibility_filter(member: Membership) -> Q:
    """Return a filter for rows on any copy, with a `stage`, whose record's votes are visible."""
    if not member.review.is_blinded:
        return Q(pk__isnull=False)
    canonical_id = build_canonical_id("citation", OuterRef)
    decision = Decision.objects.filter(citation=canonical_id, stage=OuterRef("stage"))
    return Q(Exists(decision.filter(build_visibility_filter(member))))


def filter_visible_votes(member: Membership) -> QuerySet[Vote]:
    return Vote.objects.filter(_build_vote_filter(member, "citation"))


def filter_visible_labels(member: Membership) -> QuerySet[Label]:
    visible = _build_vote_filter(member, "citation")
    visible |= _build_vote_filter(member, "citation__duplicate_of")
    return Label.objects.filter(
        visible | Q(origin=Origin.IMPORTED) | _build_inactive_label_filter(member)
    )


def _build_inactive_label_filter(member: Membership) -> Q:
    """Return a filter for the visible labels of records that have left their stage.

    Such a record has no Decision row. Its labels stay in the audit trail if one vote settled it, or
    if `member` has also voted on it.
    """
    canonical_id = build_canonical_id("citation", OuterRef)
    decisions = Decision.objects.filter(citation=canonical_id)
    excluded = decisions.filter(stage=Stage.ABSTRACT, outcome=Outcome.EXCLUDE)
    is_removed = Q(~Exists(decisions), citation__source__state=SourceState.REMOVED)
    is_inactive = is_removed | Q(Exists(excluded), stage=Stage.FULL_TEXT)
    single_vote_stages = [
        stage for stage in STAGES if member.review.get_required_vote_count(stage) == 1
    ]
    record_labels = Label.objects.filter(citation=OuterRef("citation"), stage=OuterRef("stage"))
    has_voted_too = Exists(record_labels.filter(reviewer=member.user_id).exclude(verdict=""))
    return is_inactive & (
        Q(stage__in=single_vote_stages, revealed_at__isnull=False) | Q(has_voted_too)
    )


def get_statuses(member: Membership, ids: list[int]) -> dict[tuple[int, str], tuple[str, str]]:
    """Map (citation id, stage) to the status and reason that `member` may see, for `ids`."""
    decisions = annotate_status(Decision.objects.filter(citation__in=ids), member)
    rows = decisions.values_list("citation", "stage", "status", "reason")  # type: ignore[misc]
    return {(pk, stage): (status, reason) for pk, stage, status, reason in rows}


def has_hidden_votes(member: Membership) -> bool:
    """Return whether any label is hidden from `member`. The result is independent of verdicts."""
    labels = member.review.labels.exclude(origin=Origin.IMPORTED)
    hidden = labels.exclude(pk__in=filter_visible_labels(member).filter(review=member.review))
    return hidden.exists()
