from django.contrib.auth import login
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from citesift.accounts.models import User, generate_secret


def sign_in_new_user(request: HttpRequest, user: User) -> None:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def build_reset_path(user: User) -> str:
    """Return the path of a password reset link, which is valid once and for three days."""
    encoded_user_id = urlsafe_base64_encode(str(user.pk).encode())
    token = default_token_generator.make_token(user)
    return reverse("accounts:password_reset_confirm", args=[encoded_user_id, token])


def issue_token(*, user: User, name: str) -> str:
    secret, digest = generate_secret()
    user.tokens.create(name=name, digest=digest)
    return secret
