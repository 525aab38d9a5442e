"""Limits how long the addresses of failed sign-ins are stored."""

from axes.models import AccessAttempt
from django.conf import settings
from django.utils import timezone


def delete_expired_attempts() -> None:
    """Delete the attempts that can lock nobody out. django-axes does so only at a sign-in."""
    expired_before = timezone.now() - settings.AXES_COOLOFF_TIME
    AccessAttempt.objects.filter(attempt_time__lt=expired_before).delete()
