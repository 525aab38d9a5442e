"""Writes a review's audit events."""

from citesift.accounts.models import User
from screening.models import Review


def record_audit_event(
    review: Review, actor: User | None, kind: str, text: str, *citation_ids: int
) -> None:
    review.events.create(actor=actor, kind=kind, text=text, records=citation_ids)
