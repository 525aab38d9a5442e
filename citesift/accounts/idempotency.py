"""Idempotency keys, with which a form that is submitted twice takes effect once.

A form carries `{% idempotency_key %}`, which is new on every rendered page, and its view is
decorated with `@make_idempotent`. A repeated submission, from a double click or a reload, is
redirected to the result of the first one.
"""

import time
from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac

from citesift.accounts.models import FormSubmission
from citesift.web.types import View

KEY_FIELD = "idempotency_key"
RETENTION = timedelta(minutes=10)
RESPONSE_TIMEOUT = timedelta(seconds=30)  # after this, the first request is presumed to have died
POLL_SECONDS = 0.1


def make_idempotent(view: View) -> View:
    """Run `view` once for each submission of a signed-in user that carries a key.

    Apply it outside the access decorators: they turn errors into redirects, and would answer 404
    to the repeat of a deletion.
    """

    @wraps(view)
    def run_once(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if not (request.POST.get(KEY_FIELD) and request.user.is_authenticated):
            return view(request, **arguments)
        digest = hash_submission(request)
        submission = FormSubmission.objects.filter(digest=digest)
        while not claim_submission(digest):
            if location := submission.values_list("location", flat=True).first():
                return HttpResponseRedirect(location)
            time.sleep(POLL_SECONDS)
        location = None
        try:
            response = view(request, **arguments)
            location = get_result_location(request, response)
            return response
        finally:
            if location:
                submission.update(location=location)
            else:  # nothing took effect, so a repeat runs the view again
                submission.delete()

    run_once.is_idempotent = True  # type: ignore[attr-defined]
    return run_once


def set_repeat_location(response: HttpResponse, url: str) -> HttpResponse:
    """Send repeats to `url`. For a response that shows a new secret, and so cannot redirect."""
    response["Content-Location"] = url
    return response


def hash_submission(request: HttpRequest) -> str:
    """Return an HMAC of the user, the URL and all fields, which may include a password.

    The key alone does not identify a submission: after Back, an edited form has the same key.
    """
    files = [(file.name, file.size) for _, group in request.FILES.lists() for file in group]
    content = repr((request.user.pk, request.get_full_path(), list(request.POST.lists()), files))
    return salted_hmac(KEY_FIELD, content, algorithm="sha256").hexdigest()


def claim_submission(digest: str) -> bool:
    """Return whether this request may run the view. Of concurrent requests, exactly one may."""
    now = timezone.now()
    FormSubmission.objects.filter(claimed_at__lt=now - RETENTION).delete()
    _, is_new = FormSubmission.objects.get_or_create(digest=digest, defaults={"claimed_at": now})
    abandoned = FormSubmission.objects.filter(
        digest=digest, location="", claimed_at__lt=now - RESPONSE_TIMEOUT
    )
    return is_new or bool(abandoned.update(claimed_at=now))


def get_result_location(request: HttpRequest, response: HttpResponseBase) -> str | None:
    """Return the URL that shows the submission's result, or None if it was rejected."""
    location = response.get("Location") or response.get("Content-Location")
    return location if location and not has_error_message(request) else None


def has_error_message(request: HttpRequest) -> bool:
    storage: Any = messages.get_messages(request)
    has_error = any(message.level == messages.ERROR for message in storage)
    storage.used = False  # iterating marks the messages as shown
    return has_error
