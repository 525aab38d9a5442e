"""Lists a review's members and former members, with their vote counts."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, QuerySet

from citesift.accounts.models import User
from screening.models import Membership, Review
from screening.models.label import FILE_ORIGINS
from screening.registries.stages import STAGES


@dataclass(frozen=True)
class ContributorProgress:
    user: User
    membership: Membership | None  # None for a former member
    abstract_vote_count: int
    full_text_vote_count: int


def get_contributor_ids(review: Review) -> QuerySet:
    """Return the ids of the users who have voted, adjudicated or written a note."""
    labels = review.labels.exclude(origin__in=FILE_ORIGINS)
    return labels.values_list("reviewer", flat=True).distinct()


def list_contributors(review: Review) -> list[ContributorProgress]:
    cast_votes = review.votes.filter(voted_at__isnull=False).values_list("reviewer", "stage")
    vote_counts = Counter(
        {(user, stage): count for user, stage, count in cast_votes.annotate(Count("pk"))}
    )
    members = {member.user_id: member for member in review.memberships.all()}
    users = User.objects.filter(pk__in={*members, *get_contributor_ids(review)}).order_by("pk")
    return [
        ContributorProgress(
            user, members.get(user.pk), *(vote_counts[user.pk, stage] for stage in STAGES)
        )
        for user in users
    ]
