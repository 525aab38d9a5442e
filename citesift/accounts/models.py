import hashlib
import secrets
from typing import Any, ClassVar

from django.contrib.auth import models as auth
from django.db import models
from django.db.models.functions import Upper
from django.http import HttpRequest

from citesift.limits import FIELD_LIMITS
from citesift.text import remove_nul


class UserManager(auth.UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)


class User(auth.AbstractUser):
    name = models.CharField("full name", max_length=FIELD_LIMITS["user"]["name"], blank=True)
    is_placeholder = models.BooleanField(
        default=False, help_text="Stands for someone in a review that came from an archive"
    )
    first_name = last_name = None  # type: ignore[assignment]

    objects: ClassVar[UserManager] = UserManager()

    class Meta(auth.AbstractUser.Meta):
        # The form checks this too, but two requests can pass that check concurrently.
        constraints = [
            models.UniqueConstraint(
                Upper("username"),
                name="one_username",
                violation_error_message="A user with that username already exists.",
            )
        ]

    def __str__(self) -> str:
        return self.name or self.username

    def get_full_name(self) -> str:
        return str(self)

    get_short_name = get_full_name


def get_attempted_username(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Return the key for sign-in throttling: the username, case-folded so variants share it."""
    username = (credentials or request.POST).get("username") or ""
    name = User.normalize_username(str(username).strip()).casefold()
    return remove_nul(name)[:255]  # the max_length of django-axes' username column


def generate_secret() -> tuple[str, str]:
    """Return a new secret, which is shown once, and its digest, which is stored."""
    secret = secrets.token_urlsafe(32)
    return secret, hash_secret(secret)


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class Token(models.Model):
    """A personal API token. Revoking it deletes it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField("what it is for", max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class FormSubmission(models.Model):
    """A recent submission of a form with an idempotency key. See idempotency.py."""

    digest = models.CharField(max_length=64, primary_key=True)
    location = models.TextField(blank=True, help_text="The result's URL; empty while pending")
    claimed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.digest


class ResetMailFailure(models.Model):
    """The latest password reset link that could not be mailed to a user."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    error = models.TextField()
    failed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.error
