"""Stops and resumes title and abstract screening, and validates the review's stopping rule."""

from django.db import transaction
from django.utils import timezone

from citesift.ml.stopping.rules import RULES
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError
from screening.core.locks import authorize_and_lock_review
from screening.models import Membership, Review, Role
from screening.stopping.queries import STATISTICS_SCHEMA, StoppingStatus, get_stopping_status
from screening.stopping.text import append_caveat, format_statistics, format_stopping_protocol

STOPPING_FIELDS = ["stopping_rule", "target_recall", "confidence"]


def check_rule(review: Review) -> None:
    rule = RULES[review.stopping_rule]
    levels = review.target_recall / 100, review.confidence / 100
    if (result := rule.validation) and levels != (result.target, result.confidence):
        raise ActionError(
            f"The {rule.label} has been measured only for a target recall of {result.target:.0%} "
            f"and a confidence of {result.confidence:.0%}. Use those, or the hypergeometric test."
        )


@transaction.atomic
def set_stopped(*, member: Membership, stopped: bool, early: bool = False) -> None:
    """Stop or resume screening.

    Stopping before the rule is reached requires `early`, so that a stale page cannot cause an early
    stop.
    """
    review = authorize_and_lock_review(member, Role.OWNER)
    if bool(review.stopped_at) == stopped:
        return
    text = "Resumed title and abstract screening."
    if stopped:
        status = get_stopping_status(review)
        if not (early or status.is_reached):
            raise ActionError(
                "The stopping rule is not met, so screening goes on. You can still choose to stop "
                "early, which is reported as such."
            )
        review.stop_figures = STATISTICS_SCHEMA.dump_object(status.figures)
        text = describe_stop(status)
    review.stopped_at = timezone.now() if stopped else None
    review.save(update_fields=["stopped_at", "stop_figures"])
    record_audit_event(review, member.user, "stop", text)


def describe_stop(status: StoppingStatus) -> str:
    statistics = status.figures
    state = "met" if statistics.is_met else "not met"
    if status.is_reached and not statistics.is_met:
        state = "met only on the records settled so far"
    return append_caveat(
        f"Stopped title and abstract screening with {statistics.unread:,} unread and "
        f"{statistics.in_progress:,} in progress. The rule, "
        f"{format_stopping_protocol(statistics)}, was {state} ({format_statistics(statistics)}).",
        statistics.rule,
    )
