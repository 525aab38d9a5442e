"""Adds, renames, reorders, merges and removes a review's exclusion reasons."""

from collections.abc import Iterable

from django.db import transaction

from citesift.limits import MAX_REASON_LENGTH, MAX_STORED_REASONS
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError, StaleStateError
from screening.core.locks import authorize_and_lock_review
from screening.decisions.histories import list_labelled_ids
from screening.decisions.recompute import recompute_or_enqueue
from screening.models import Label, Membership, Review, Role
from screening.models.reasons import Reason, ReasonList, normalize_name

MAX_REASON_COUNT = 200


@transaction.atomic
def add_reasons(*, member: Membership, names: Iterable[str]) -> None:
    """Offer each of `names`. A removed reason with the same name is offered again."""
    review = authorize_and_lock_review(member, Role.OWNER)
    reasons = review.load_reasons()
    for name in map(clean_name, names):
        reason = find_name_holder(reasons, name) or reasons.append(name, is_offered=False)
        if reason.merged_into:
            raise ActionError(
                f"“{name}” is merged into another reason. Separate it to use it again."
            )
        if not reason.is_offered:
            reason.is_offered = True
            record_audit_event(
                review, member.user, "settings", f"Added the exclusion reason “{reason.name}”."
            )
    if len(reasons.list_offered_names()) > MAX_REASON_COUNT:
        raise ActionError(f"A review can offer at most {MAX_REASON_COUNT} exclusion reasons.")
    if len(reasons.reasons) > max(MAX_STORED_REASONS, len(review.reason_list)):
        raise ActionError(
            f"A review can have at most {MAX_STORED_REASONS:,} exclusion reasons, counting the "
            "removed ones. Rename one instead."
        )
    save_reasons(review, reasons)


@transaction.atomic
def rename_reason(*, member: Membership, key: int, base_name: str, name: str) -> None:
    review, reasons, reason = load_reason(member, key, base_name)
    name = clean_name(name)
    if find_name_holder(reasons, name) not in (None, reason):
        raise ActionError(
            f"There is a reason “{name}” already. Merge the two, or choose another name."
        )
    if name != reason.name:
        text = f"Renamed the exclusion reason “{reason.name}” to “{name}”."
        record_audit_event(review, member.user, "settings", text)
        reason.former_names = [*reason.former_names, reason.name]
        reason.name = name
        save_reasons(review, reasons)


@transaction.atomic
def move_reason(*, member: Membership, key: int, base_name: str, offset: int) -> None:
    """Swap the reason with the offered one `offset` positions away (-1 or 1), if there is one."""
    review, reasons, reason = load_reason(member, key, base_name)
    items = reasons.reasons
    indices = [i for i, other in enumerate(items) if other.is_offered and not other.merged_into]
    index = items.index(reason)
    if index in indices and 0 <= (position := indices.index(index) + offset) < len(indices):
        items[index], items[indices[position]] = items[indices[position]], reason
        save_reasons(review, reasons)


@transaction.atomic
def remove_reason(*, member: Membership, key: int, base_name: str) -> None:
    """Stop offering the reason. Votes and decisions that have it keep it."""
    review, reasons, reason = load_reason(member, key, base_name)
    if reason.is_offered:
        if reasons.list_offered_names() == [reason.name]:
            raise ActionError("Excluding a full text needs a reason, so add another one first.")
        reason.is_offered = False
        record_audit_event(
            review, member.user, "settings", f"Removed the exclusion reason “{reason.name}”."
        )
        save_reasons(review, reasons)


@transaction.atomic
def merge_reason(*, member: Membership, key: int, base_name: str, target_key: int) -> None:
    """Count the votes of the reason `key` under the reason `target_key`."""
    review, reasons, reason = load_reason(member, key, base_name)
    target = reasons.find_by_key(target_key)
    if target is None or target is reason or target.merged_into or reason.merged_into:
        raise StaleStateError(
            "Choose another reason to merge it into. One may have been merged already."
        )
    reason.merged_into = target.key
    target.is_offered |= reason.is_offered
    text = f"Merged the exclusion reason “{reason.name}” into “{target.name}”."
    record_audit_event(review, member.user, "settings", text)
    save_reasons(review, reasons)


@transaction.atomic
def separate_reason(*, member: Membership, key: int, base_name: str) -> None:
    """Undo `merge_reason`. Each vote returns to the reason that its author chose."""
    review, reasons, reason = load_reason(member, key, base_name)
    if reason.merged_into:
        reason.merged_into = None
        text = f"Separated the exclusion reason “{reason.name}” again."
        record_audit_event(review, member.user, "settings", text)
        save_reasons(review, reasons)


def load_reason(member: Membership, key: int, base_name: str) -> tuple[Review, ReasonList, Reason]:
    """Lock the review, and return the reason `key` if it still has the name `base_name`."""
    review = authorize_and_lock_review(member, Role.OWNER)
    reasons = review.load_reasons()
    reason = reasons.find_by_key(key)
    if reason is None or normalize_name(reason.name) != normalize_name(base_name):
        raise StaleStateError(f"“{base_name}” has been renamed meanwhile, so nothing was changed.")
    return review, reasons, reason


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_REASON_LENGTH:
        raise ActionError(f"A reason needs a name of 1 to {MAX_REASON_LENGTH} characters.")
    return name


def find_name_holder(reasons: ReasonList, name: str) -> Reason | None:
    """Return the reason whose current name is `name`. Former names can be used again."""
    reason = reasons.find_by_name(name)
    return reason if reason and normalize_name(reason.name) == normalize_name(name) else None


def save_reasons(review: Review, reasons: ReasonList) -> None:
    """Store `reasons`, and recompute the records whose labels now resolve to another name."""
    old_reasons = review.load_reasons()
    review.reason_list = reasons.serialize()
    review.save(update_fields=["reason_list"])
    link_free_text_reasons(review, reasons)
    changed_keys = [
        reason.key
        for reason in reasons
        if old_reasons.get_current_name(reason.key, "") != reasons.get_current_name(reason.key, "")
    ]
    recompute_or_enqueue(
        review, list_labelled_ids(review.labels.filter(reason_key__in=changed_keys))
    )


def link_free_text_reasons(review: Review, reasons: ReasonList) -> None:
    """Set `reason_key` on the labels whose typed reason is the name of one of `reasons`."""
    unlinked = Label.objects.filter(review=review, reason_key=None).exclude(reason="")
    for text in list(unlinked.values_list("reason", flat=True).distinct()):
        if reason := reasons.find_by_name(text):
            unlinked.filter(reason=text).update(reason_key=reason.key)
