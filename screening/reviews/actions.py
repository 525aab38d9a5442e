"""Creates a review, and changes its settings and blinding."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from citesift.accounts.models import User
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError, StaleStateError
from screening.core.locks import authorize_and_lock_review
from screening.decisions.recompute import recompute_all_decisions
from screening.models import VOTE_ORIGINS, Membership, Outcome, Review, Role, Stage
from screening.models.citation import build_canonical_id
from screening.ranking.actions import refresh_pool
from screening.stopping.actions import STOPPING_FIELDS, check_rule
from screening.stopping.text import append_caveat
from screening.teams.pilot import draw_pilot

DESCRIPTION_FIELDS = ["title", "question", "inclusion_criteria", "exclusion_criteria"]
REVIEWER_COUNT_FIELDS = {
    "abstract_reviewers": Stage.ABSTRACT,
    "full_text_reviewers": Stage.FULL_TEXT,
}
PROTOCOL_FIELDS = [*REVIEWER_COUNT_FIELDS, "pilot_size", *STOPPING_FIELDS]


@transaction.atomic
def create_review(*, owner: User, **fields: Any) -> Membership:
    review = Review.objects.create(**fields)
    record_audit_event(review, owner, "review", "Created the review.")
    return review.memberships.create(user=owner, role=Role.OWNER)


@transaction.atomic
def change_review(
    *, member: Membership, fields: Mapping[str, Any], base: Mapping[str, Any] | None = None
) -> None:
    """Set `fields`. `base` has the values that the page showed, which must still be current."""
    review = authorize_and_lock_review(member, Role.OWNER)
    changed = [name for name, value in fields.items() if getattr(review, name) != value]
    for name, base_value in (base or {}).items():
        if name in changed and (current_value := getattr(review, name)) != base_value:
            raise StaleStateError(
                f"Someone has changed the {name.replace('_', ' ')} to “{current_value}” since "
                "this page was opened. Save again to replace that with what is shown below."
            )
    if review.stopped_at and set(STOPPING_FIELDS) & set(changed):
        raise ActionError("The stop was judged by the present rule. Resume screening to change it.")
    for name in changed:
        text = (
            f"Changed {name.replace('_', ' ')} from “{getattr(review, name)}” to “{fields[name]}”."
        )
        if name == "stopping_rule":
            text = append_caveat(text, fields[name])
        record_audit_event(
            review, member.user, "stopping rule" if name in STOPPING_FIELDS else "settings", text
        )
        if name in REVIEWER_COUNT_FIELDS and fields[name] == 1:
            log_single_vote_decisions(member, REVIEWER_COUNT_FIELDS[name])
        setattr(review, name, fields[name])
    check_rule(review)
    review.save(update_fields=changed)
    if "pilot_size" in changed:
        draw_pilot(review, member.user)
    if REVIEWER_COUNT_FIELDS.keys() & changed:
        recompute_all_decisions(review)
    if changed:
        refresh_pool(review, texts_changed=bool(set(DESCRIPTION_FIELDS) & set(changed)))


def log_single_vote_decisions(member: Membership, stage: Stage) -> None:
    """Log that requiring one reviewer decides, and so reveals, the records with one vote."""
    waiting = member.review.decisions.filter(stage=stage, outcome=Outcome.WAITING)
    if stage == Stage.ABSTRACT:
        waiting = waiting.filter(citation__pilot_vote_count=None)
    if count := waiting.count():
        text = f"Settled {count:,} half-screened records on one vote, which the team can now see."
        record_audit_event(member.review, member.user, "blinding", text)


@transaction.atomic
def set_blinding(*, member: Membership, blinded: bool) -> None:
    review = authorize_and_lock_review(member, Role.OWNER)
    if review.is_blinded != blinded:
        review.is_blinded = blinded
        review.save(update_fields=["is_blinded"])
        update_vote_visibility(review)
        verb = "Restored" if blinded else "Lifted"
        record_audit_event(review, member.user, "blinding", f"{verb} blinding for the whole team.")


def update_vote_visibility(review: Review) -> None:
    """Record on the votes that blinding has just been lifted or restored."""
    now, votes = timezone.now(), review.labels.filter(origin__in=VOTE_ORIGINS).exclude(verdict="")
    if review.is_blinded:
        canonical_id = build_canonical_id("citation", OuterRef)
        waiting = review.decisions.filter(outcome=Outcome.WAITING, stage=OuterRef("stage"))
        votes.filter(Exists(waiting.filter(citation=canonical_id))).update(concealed_at=now)
    else:
        votes.filter(revealed_at=None).update(revealed_at=now)
        votes.exclude(concealed_at=None).update(concealed_at=None)
