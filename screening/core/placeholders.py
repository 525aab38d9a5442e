"""Accounts that stand for people who worked on a review elsewhere. They cannot sign in."""

import uuid
from collections.abc import Iterable
from enum import StrEnum

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX

from citesift.accounts.models import User
from citesift.limits import get_field_limit
from screening.models import Review


class PlaceholderKind(StrEnum):
    """The values are the prefixes of the stored usernames."""

    ARCHIVED = "archived-"
    MOVED = "moved-"


def create_placeholders(review: Review, names: Iterable[str], kind: PlaceholderKind) -> list[User]:
    placeholders = User.objects.bulk_create(
        User(
            username=kind + uuid.uuid4().hex,
            password=UNUSABLE_PASSWORD_PREFIX,
            name=name[: get_field_limit("user", "name")],
            is_active=False,
            is_placeholder=True,
        )
        for name in names
    )
    review.placeholders.add(*placeholders)
    return placeholders


def create_placeholder(review: Review, name: str, kind: PlaceholderKind) -> User:
    return create_placeholders(review, [name], kind)[0]
