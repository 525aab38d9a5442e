"""The `{% idempotency_key %}` tag, a builtin of every template. See accounts/idempotency.py."""

from uuid import uuid4

from django.template import Library
from django.utils.html import format_html

from citesift.accounts.idempotency import KEY_FIELD

register = Library()


@register.simple_tag(name="idempotency_key")
def render_idempotency_key() -> str:
    return format_html('<input type="hidden" name="{}" value="{}">', KEY_FIELD, uuid4().hex)
