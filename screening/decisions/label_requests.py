"""Saves the label that a card, the list or a citation's page has posted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from django.http import HttpRequest

from screening.core.exceptions import ActionError
from screening.decisions.forms import LabelForm
from screening.decisions.labels import record_label
from screening.models import Membership, Origin


def save_label(
    request: HttpRequest, member: Membership, origin: Origin, omitted_fields: Sequence[str] = ()
) -> dict[str, Any]:
    """Return the arguments passed to `record_label`, and its result as `canonical_id`."""
    form = LabelForm(
        {name: value for name, value in request.POST.items() if name not in omitted_fields}
    )
    if not form.is_valid():
        messages = " ".join(f"{name}: {errors[0]!s}" for name, errors in form.errors.items())
        raise ActionError(f"That could not be saved. {messages}")
    arguments = form.build_label_arguments(origin)
    return arguments | {"canonical_id": record_label(member=member, **arguments)}


@contextmanager
def save_note_on_error(request: HttpRequest, member: Membership, origin: Origin) -> Iterator[None]:
    """If the block rejects the posted verdict or reason, save an edited note separately."""
    try:
        yield
    except ActionError as error:
        if request.POST.get("note", "") not in ("", request.POST.get("base_note")):
            with suppress(ActionError):
                # Without the token, so that a resent request is refused again.
                save_label(request, member, origin, omitted_fields=["verdict", "reason", "token"])
                error.args = (f"{error} Your note is saved.",)
        raise
