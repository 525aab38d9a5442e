from datetime import timedelta

from django.db import models
from django.utils import timezone

from citesift.accounts.models import User
from citesift.limits import FIELD_LIMITS
from screening.models.review import Review
from screening.registries.stages import list_stage_choices

# After this time without a vote, an assigned citation is offered to other reviewers.
ASSIGNMENT_TIMEOUT = timedelta(minutes=15)


class Role(models.TextChoices):
    OWNER = "owner"
    REVIEWER = "reviewer"
    VIEWER = "viewer"


ROLE_ORDER = [Role.VIEWER, Role.REVIEWER, Role.OWNER]


class Membership(models.Model):
    review = models.ForeignKey(Review, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    joined_at = models.DateTimeField(
        null=True, default=timezone.now, help_text="Null if they may have had access before"
    )
    include_terms = models.TextField(
        blank=True, max_length=FIELD_LIMITS["membership"]["include_terms"]
    )
    exclude_terms = models.TextField(
        blank=True, max_length=FIELD_LIMITS["membership"]["exclude_terms"]
    )
    is_adjudicator = models.BooleanField(
        default=False, help_text="Has lifted blinding on other people's conflicts"
    )
    # The citation assigned to this member. The queue reserves it until `held_until`.
    holding = models.ForeignKey("Citation", models.SET_NULL, null=True, related_name="+")
    holding_stage = models.CharField(max_length=10, choices=list_stage_choices, blank=True)
    held_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["review", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"

    def has_role(self, minimum_role: Role) -> bool:
        return ROLE_ORDER.index(Role(self.role)) >= ROLE_ORDER.index(minimum_role)

    @property
    def outbox_key(self) -> str:
        """The part of the outbox's localStorage keys that names the member. It must not change."""
        return f"{self.user_id}:{self.review_id}:{int(self.review.created_at.timestamp())}"

    @property
    def is_owner(self) -> bool:
        return self.has_role(Role.OWNER)

    @property
    def can_screen(self) -> bool:
        return self.has_role(Role.REVIEWER)


class Invitation(models.Model):
    """A link to join a review. The row is deleted when it is accepted or revoked."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role, default=Role.REVIEWER)
    digest = models.CharField(max_length=64, unique=True)
    invitee = models.CharField(max_length=150, blank=True, help_text="Whom the link is meant for")
    created_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()
    replaces = models.ForeignKey(
        User, models.CASCADE, null=True, help_text="The placeholder whose decisions they take over"
    )

    def __str__(self) -> str:
        return f"Invitation as {self.role}"
