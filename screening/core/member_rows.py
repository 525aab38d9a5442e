"""Selects the reviews, votes and rankings that belong to a user."""

from django.db.models import F, Q, QuerySet

from citesift.accounts.models import User
from screening.models import Membership, Ranking, Review, Vote


def filter_own_votes(member: Membership) -> QuerySet[Vote]:
    """Return the votes of `member`'s user that have a verdict, in any review."""
    return Vote.objects.filter(reviewer=member.user_id, voted_at__isnull=False)


def filter_member_rankings(member: Membership) -> QuerySet[Ranking]:
    """Return the rankings that `member` may use: their own, if it exists, before the shared one."""
    own = Q(reviewer=member.user_id, revision__gt=0)  # at revision 0 the row is still empty
    allowed = Ranking.objects.filter(own | Q(reviewer=None), review=member.review_id)
    return allowed.order_by(F("reviewer_id").asc(nulls_last=True))


def get_readable_reviews(user: User) -> QuerySet[Review]:
    """Return the reviews of which `user` is a member, except those that are being restored."""
    return Review.objects.filter(memberships__user=user, restoring=None).order_by("title", "pk")
