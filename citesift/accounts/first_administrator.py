"""The one-time link that creates the first administrator, in place of a default password."""

from django.contrib.contenttypes.models import ContentType
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from citesift.accounts.models import User


def is_setup_needed() -> bool:
    return not User.objects.exists()


def _compute_setup_token() -> str:
    return salted_hmac(__name__, "setup", algorithm="sha256").hexdigest()[:32]


def get_setup_path() -> str:
    return reverse("accounts:setup", args=[_compute_setup_token()]) if is_setup_needed() else ""


def can_use_setup_token(token: str) -> bool:
    """Check `token`, and take a lock. Call it in the transaction that creates the account."""
    if not constant_time_compare(token, _compute_setup_token()):
        return False
    # No User row exists yet, so lock the ContentType row to serialize concurrent requests.
    ContentType.objects.select_for_update().get(pk=ContentType.objects.get_for_model(User).pk)
    return is_setup_needed()
