"""Access checks that concern the whole site."""

from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from citesift.accounts.models import User
from citesift.web.types import View


def get_current_user(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def require_administrator(user: User) -> None:
    if not user.is_superuser:
        raise PermissionDenied("Only an administrator of this site can do that.")


def restrict_to_administrators(view: View) -> View:
    @wraps(view)
    def check_access(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        require_administrator(get_current_user(request))
        return view(request, **arguments)

    return check_access
