"""The role check and the review lock with which every action starts."""

from django.core.exceptions import PermissionDenied

from screening.core.compiled_queries import build_instance, lock_review_row
from screening.core.exceptions import StaleStateError
from screening.models import Membership, Review, Role


def require_role(member: Membership, role: Role) -> None:
    if not member.has_role(role):
        allowed_roles = "its owners" if role == Role.OWNER else "its owners and reviewers"
        raise PermissionDenied(
            f"You are a {member.role} of this review. Only {allowed_roles} can do that."
        )


def lock_review(review: Review) -> None:
    """Lock the row of `review` until the transaction ends, and reload the instance's fields."""
    rows = lock_review_row(review.pk)
    if not rows:
        raise StaleStateError("This review has been deleted.")
    vars(review).update(vars(build_instance(Review, rows[0])))


def authorize_and_lock_review(member: Membership, role: Role) -> Review:
    require_role(member, role)
    lock_review(member.review)
    return member.review
