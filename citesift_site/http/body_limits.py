"""Decides from a request's path and headers how large its body may be."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from importlib import import_module

from django.conf import settings
from django.contrib.auth import get_user
from django.db import close_old_connections
from django.http import HttpRequest, parse_cookie
from django.urls import Resolver404, resolve

from citesift_site.api import PersonalToken

MAX_ANONYMOUS_BYTES = 2**18
MAX_FORM_BYTES = 5 * 2**19  # Django's DATA_UPLOAD_MAX_MEMORY_SIZE
MAX_UPLOAD_BYTES = 4 * 2**30  # the total of one user's requests that are in progress
API_PREFIX = "/api/"
UPLOAD_VIEW_NAMES = {
    "api:list_imports",  # the first of the operations on the path of api:add_import
    "experiments:new_imbalance",
    "experiments:new_oversampling",
    "experiments:new_simulation",
    "screening:build_training_set",
    "screening:create_review",
    "screening:restore_archive",
    "screening:sources",
}


@dataclass(frozen=True)
class Rejection:
    status: HTTPStatus
    message: str


NOT_AUTHENTICATED = Rejection(
    HTTPStatus.UNAUTHORIZED,
    "A request body over 256 kB needs a signed-in user or a valid API token. Nothing was saved. "
    "Sign in, and send it again.",
)
FORM_TOO_LARGE = Rejection(
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "This address takes no files, and a request body of at most 2.5 MB. Nothing was saved.",
)
UPLOAD_TOO_LARGE = Rejection(
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "Your uploads in progress exceed the limit of 4 GB together. This one was not saved. Upload "
    "fewer files at a time.",
)
DISK_FULL = Rejection(
    HTTPStatus.INSUFFICIENT_STORAGE,
    "The server's temporary directory has no space for this upload. Nothing was saved. Please "
    "tell your administrator.",
)


def is_upload_path(path: str) -> bool:
    try:
        return resolve(path).view_name in UPLOAD_VIEW_NAMES
    except Resolver404:
        return False


def has_temporary_space(byte_count: int) -> bool:
    """Waitress buffers the body in one temporary file, and Django copies it to another."""
    return shutil.disk_usage(tempfile.gettempdir()).free > 2 * byte_count


def find_user_id(path: str, headers: Mapping[str, str]) -> int | None:
    """Authenticate as the view of `path` will: by token in the API, and by session elsewhere.

    The keys of `headers` are in upper case, as waitress parses them.
    """
    close_old_connections()
    request = HttpRequest()
    if path.startswith(API_PREFIX):
        request.META["HTTP_AUTHORIZATION"] = headers.get("AUTHORIZATION", "")
        user = PersonalToken()(request)
    else:
        session_key = parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
        user = get_user(request)
    return user.pk if user else None
