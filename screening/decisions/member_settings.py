"""The settings of a review that each member changes for themselves."""

from collections.abc import Mapping

from django.db import transaction
from django.utils.text import normalize_newlines

from screening.core.audit import record_audit_event
from screening.core.exceptions import StaleStateError
from screening.core.locks import authorize_and_lock_review
from screening.models import Membership, Role


@transaction.atomic
def enable_adjudicator(*, member: Membership) -> None:
    review = authorize_and_lock_review(member, Role.REVIEWER)
    if not member.is_adjudicator:
        member.is_adjudicator = True
        member.save(update_fields=["is_adjudicator"])
        text = "Lifted their own blinding on conflicts, to adjudicate as a third reviewer."
        record_audit_event(review, member.user, "adjudicator", text)


@transaction.atomic
def change_highlight_terms(
    *, member: Membership, fields: Mapping[str, str], base: Mapping[str, str]
) -> None:
    """Set the member's own term lists. `base` has the values that the page showed."""
    authorize_and_lock_review(member, Role.REVIEWER)
    member.refresh_from_db(fields=["include_terms", "exclude_terms"])
    for name, value in fields.items():
        current_value = normalize_newlines(getattr(member, name))
        if current_value not in (base.get(name, current_value), value):
            raise StaleStateError(
                "You have changed your highlights in another tab since this page was opened, so "
                f"these were not saved: {value}"
            )
    Membership.objects.filter(pk=member.pk).update(**fields)
