"""Creates, revokes and accepts invitations, and changes roles."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from citesift.accounts.models import User, generate_secret, hash_secret
from citesift.jobs.models import ACTIVE_STATES
from citesift.limits import MAX_PEOPLE
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError, StaleStateError
from screening.core.locks import authorize_and_lock_review, lock_review
from screening.core.placeholders import PlaceholderKind
from screening.decisions.recompute import recompute_all_decisions
from screening.models import Invitation, Membership, Review, Role, SourceState
from screening.models.label import FILE_ORIGINS
from screening.ranking.actions import invalidate_rankings
from screening.registries.tables import list_tables
from screening.teams.pilot import update_pilot_vote_counts

INVITATION_LIFETIME = timedelta(days=7)


@transaction.atomic
def create_invitation(
    *, member: Membership, role: str, invitee: str = "", replaces: User | None = None
) -> str:
    """Return the secret part of the link, which is not stored. `invitee` only names the link."""
    review = authorize_and_lock_review(member, Role.OWNER)
    secret, secret_hash = generate_secret()
    invitation = review.invitations.create(
        role=role,
        digest=secret_hash,
        invitee=str(replaces or invitee),
        created_by=member.user,
        expires_at=timezone.now() + INVITATION_LIFETIME,
        replaces=replaces,
    )
    record_audit_event(review, member.user, "team", f"Made {describe_invitation(invitation)}.")
    return secret


@transaction.atomic
def revoke_invitation(*, member: Membership, invitation_id: int) -> None:
    review = authorize_and_lock_review(member, Role.OWNER)
    delete_invitations(review.invitations.filter(pk=invitation_id), member.user)


def delete_invitations(invitations: QuerySet[Invitation], actor: User | None) -> None:
    for invitation in invitations:
        record_audit_event(
            invitation.review, actor, "team", f"Revoked {describe_invitation(invitation)}."
        )
        invitation.delete()


def describe_invitation(invitation: Invitation) -> str:
    invitee = f" ({invitation.invitee})" if invitation.invitee else ""
    return f"invitation {invitation.pk} for one {invitation.role}{invitee}"


def get_valid_invitations() -> QuerySet[Invitation]:
    """Return the unexpired invitations whose authors are still active owners of the review."""
    return Invitation.objects.filter(
        expires_at__gt=timezone.now(),
        created_by__is_active=True,
        review__memberships__user=F("created_by"),
        review__memberships__role=Role.OWNER,
    )


def find_invitation(secret: str) -> Invitation | None:
    return get_valid_invitations().filter(digest=hash_secret(secret)).first()


@transaction.atomic
def accept_invitation(*, invitation: Invitation, user: User) -> None:
    review = invitation.review
    lock_review(review)
    if blocking_reason := find_blocking_reason(invitation, user):
        raise ActionError(blocking_reason)
    if not get_valid_invitations().filter(pk=invitation.pk).delete()[0]:
        raise ActionError("This invitation has been used or has expired. Ask for a new one.")
    if not review.memberships.filter(user=user).exists():
        if review.memberships.count() + review.placeholders.count() >= MAX_PEOPLE:
            raise ActionError(f"This review has reached the limit of {MAX_PEOPLE:,} people.")
        had_access = invitation.replaces or review.events.filter(actor=user).exists()
        joined_at = None if had_access else timezone.now()
        review.memberships.create(user=user, role=invitation.role, joined_at=joined_at)
        record_audit_event(review, user, "team", f"Joined as {invitation.role}.")
    if invitation.replaces:
        for table in list_tables():
            if name := table.author_field:
                table.select_rows(review).filter(**{name: invitation.replaces}).update(
                    **{name: user}
                )
        # `has_seen_other_votes` reads these events, so they move to the same account.
        review.events.filter(kind="archive", actor=invitation.replaces).update(actor=user)
        review.invitations.filter(replaces=invitation.replaces).delete()
        record_audit_event(
            review, user, "team", f"Took over the decisions of {invitation.replaces}."
        )
        recompute_all_decisions(review)
    update_pilot_vote_counts(review, user)
    invalidate_rankings(review)


def find_blocking_reason(invitation: Invitation, user: User) -> str:
    """Return why `user` cannot accept `invitation`, or "" if they can."""
    review, placeholder = invitation.review, invitation.replaces
    if placeholder is None:
        is_member = review.memberships.filter(user=user).exists()
        message = "You are a member of this review already. The link is for someone else."
        return message if is_member else ""
    # The job of a finished import stores labels, and would go on giving them to the placeholder.
    if review.sources.filter(state=SourceState.DONE, job__state__in=ACTIVE_STATES).exists():
        return "Votes are still being moved into this review. Open the link again in a minute."
    has_own_labels = review.labels.filter(reviewer=user).exclude(origin__in=FILE_ORIGINS).exists()
    # Someone who acted in the review before the placeholder was created is in the archive too.
    earlier_events = review.events.filter(actor=user, created_at__lt=placeholder.date_joined)
    is_from_archive = placeholder.username.startswith(PlaceholderKind.ARCHIVED)
    if has_own_labels or (is_from_archive and earlier_events.exists()):
        return (
            f"This link is for {placeholder}. You have worked in this review under your own name, "
            "and two people's decisions cannot be joined. The link still works for them."
        )
    return ""


@transaction.atomic
def change_role(
    *, member: Membership, colleague: Membership, role: str | None, base_role: str = ""
) -> None:
    """With no `role`, the colleague leaves the review. Their decisions stay.

    `base_role` is the role that the page showed, which must still be current.
    """
    review = authorize_and_lock_review(member, Role.OWNER)
    if base_role and not review.memberships.filter(pk=colleague.pk, role=base_role).exists():
        raise StaleStateError(
            f"The role of {colleague.user} has changed meanwhile, so it stays as it is."
        )
    other_owners = review.memberships.filter(role=Role.OWNER).exclude(pk=colleague.pk)
    if role != Role.OWNER and not other_owners.exists():
        raise ActionError("A review needs an owner. Make someone else an owner first.")
    if role:
        review.memberships.filter(pk=colleague.pk).update(role=role, holding=None)
        record_audit_event(review, member.user, "team", f"Made {colleague.user} {role}.")
    else:
        review.rankings.filter(reviewer=colleague.user).delete()
        review.memberships.filter(pk=colleague.pk).delete()
        record_audit_event(
            review, member.user, "team", f"Removed {colleague.user}. Their decisions stay."
        )
    handle_team_change(review, member.user)


def handle_team_change(review: Review, actor: User | None) -> None:
    owner_ids = review.memberships.filter(role=Role.OWNER).values("user")
    delete_invitations(review.invitations.exclude(created_by__in=owner_ids), actor)
    update_pilot_vote_counts(review, actor, may_lower=True)
    invalidate_rankings(review)
