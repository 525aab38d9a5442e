"""Sending password reset links, and recording for administrators those that could not be sent."""

import logging
from typing import Any

from django.contrib.auth.forms import PasswordResetForm
from django.core.mail import EmailMessage, get_connection
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone

from citesift.accounts.models import ResetMailFailure, User
from citesift.text import remove_nul

# SMTPException is an OSError. Credentials or addresses that cannot be encoded raise ValueError.
MAIL_ERRORS = (OSError, ValueError)
MAX_ERROR_CHARACTERS = 300
log = logging.getLogger(__name__)


class ResetMailForm(PasswordResetForm):
    """Connects to the mail server for every address, whether or not an account has it.

    So neither `is_server_unavailable` nor the wait for a hanging server reveals an account.
    """

    is_server_unavailable = False

    def save(self, *arguments: Any, **options: Any) -> None:
        try:
            self.connection = get_connection()
            self.connection.open()
        except MAIL_ERRORS as error:
            log.error("Cannot connect to the mail server for a password reset: %r", error)
            self.is_server_unavailable = True
            for user in self.get_users(self.cleaned_data["email"]):
                record_failure(user.pk, error)
            return
        try:
            super().save(*arguments, **options)
        finally:
            self.connection.fail_silently = True  # an error on QUIT changes nothing
            self.connection.close()

    def send_mail(
        self,
        subject_template_name: str,
        email_template_name: str,
        context: dict[str, Any],
        from_email: str | None,
        to_email: str,
        html_email_template_name: str | None = None,
    ) -> None:
        """Django's own method only logs a failure."""
        user_id = context["user"].pk
        subject = "".join(render_to_string(subject_template_name, context).splitlines())
        body = render_to_string(email_template_name, context)
        try:
            EmailMessage(subject, body, from_email, [to_email], connection=self.connection).send()
        except MAIL_ERRORS as error:
            log.error("Cannot send a password reset link to user %s: %r", user_id, error)
            record_failure(user_id, error)
        else:
            clear_failure(user_id)


def record_failure(user_id: int, error: Exception) -> None:
    description = remove_nul(f"{type(error).__name__}: {error}")[:MAX_ERROR_CHARACTERS]
    ResetMailFailure.objects.update_or_create(
        user_id=user_id, defaults={"error": description, "failed_at": timezone.now()}
    )


def clear_failure(user_id: int) -> None:
    ResetMailFailure.objects.filter(user=user_id).delete()


def get_open_failures() -> QuerySet[ResetMailFailure]:
    """Return the failures of active users who have not signed in since, the latest first."""
    failures = ResetMailFailure.objects.filter(user__is_active=True).select_related("user")
    return failures.exclude(user__last_login__gt=F("failed_at")).order_by("-failed_at")


def get_failure_count_context(request: HttpRequest) -> dict[str, Any]:
    """A context processor. The query runs only if an administrator's page shows the count."""

    def count_failures() -> int:
        is_administrator = isinstance(request.user, User) and request.user.is_superuser
        return get_open_failures().count() if is_administrator else 0

    return {"reset_mail_failure_count": count_failures}
