"""Selects the people whom a file's names can stand for, and a record's data from other tools."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q

from citesift.accounts.models import User
from citesift.bibliography.extra_fields import parse_extra_fields
from citesift.bibliography.formats.screening_tools.covidence import STUDY_NAME
from screening.decisions.blinding import build_visibility_filter
from screening.decisions.histories import filter_copies
from screening.imports.moves.models import MovedVoter
from screening.models import (
    Citation,
    Decision,
    FileDecisions,
    Membership,
    Origin,
    Outcome,
    Review,
    Role,
    SourceState,
    Stage,
)
from screening.models.reasons import normalize_name

MAX_LISTED_COPIES = 50


def list_possible_voters(review: Review) -> list[User]:
    """Return the members who screen, then the placeholders whom nobody has replaced."""
    screeners = review.memberships.exclude(role=Role.VIEWER).values("user")
    authors = review.labels.exclude(origin=Origin.REVOKED).values("reviewer")
    placeholders = review.placeholders.filter(
        Q(pk__in=MovedVoter.objects.filter(review=review).values("user")) | Q(pk__in=authors)
    )
    users = User.objects.filter(Q(pk__in=screeners) | Q(pk__in=placeholders.values("pk")))
    return list(users.order_by("is_placeholder", "pk"))


def find_earlier_voters(
    review: Review, names: Sequence[str], users: Sequence[User]
) -> dict[str, User]:
    """Map each of `names` to the one of `users` that it stood for in the latest earlier move."""
    users_by_id = {user.pk: user for user in users}
    rows = MovedVoter.objects.filter(review=review, name__in=names, user__in=users_by_id)
    return {row.name: users_by_id[row.user_id] for row in rows.order_by("pk")}


def suggest_voters(review: Review, names: Sequence[str], users: Sequence[User]) -> dict[str, User]:
    """Extend `find_earlier_voters` by the names that match exactly one of `users`."""
    suggestions = find_earlier_voters(review, names, users)
    for name in names:
        key = normalize_name(name)
        matches = [user for user in users if key in list_name_keys(user)]
        if name not in suggestions and len(matches) == 1:
            suggestions[name] = matches[0]
    suggested_users = list(suggestions.values())
    return {name: user for name, user in suggestions.items() if suggested_users.count(user) == 1}


def list_name_keys(user: User) -> list[str]:
    """Return the username, the full name and the given name, by which Rayyan knows a reviewer."""
    full_name = normalize_name(user.name)
    return [normalize_name(user.username), full_name, full_name.partition(" ")[0]]


@dataclass(frozen=True)
class FileDetails:
    study_names: list[str]
    histories: list[tuple[str, str]]  # an import's name and a copy's `file_history`


def load_file_details(member: Membership, citation: Citation) -> FileDetails:
    """Return what other tools recorded on the canonical `citation` and on its copies.

    The raw text holds votes, so it is visible when the votes of their stage are.
    """
    copies = filter_copies([citation.pk]).filter(source__state=SourceState.DONE).order_by("pk")
    copies = copies.filter(~Q(file_history="") | Q(extra_fields__contains=STUDY_NAME))
    columns = ("source__name", "source__move", "source__decisions", "file_history", "extra_fields")
    if not (rows := list(copies.values_list(*columns)[:MAX_LISTED_COPIES])):
        return FileDetails([], [])
    decisions = Decision.objects.filter(build_visibility_filter(member), citation=citation)
    outcomes = dict(decisions.values_list("stage", "outcome"))
    study_names = [
        value
        for *_, extra_fields in rows
        for name, value in parse_extra_fields(extra_fields)
        if name == STUDY_NAME
    ]
    histories = [
        (source_name, text)
        for source_name, move, file_decisions, text, _ in rows
        if text and (not member.review.is_blinded or is_visible(move, file_decisions, outcomes))
    ]
    return FileDetails(list(dict.fromkeys(study_names)), histories)


def is_visible(move: dict[str, str], file_decisions: str, outcomes: dict[str, str]) -> bool:
    """`outcomes` has an entry for each stage of the record whose votes the member may see."""
    if move:
        return str(move.get("stage")) in outcomes
    if file_decisions not in ("", FileDecisions.IGNORE):
        return Stage.ABSTRACT in outcomes
    # No owner has said what the votes were on, so they may be on the full text.
    return outcomes.get(Stage.ABSTRACT) == Outcome.EXCLUDE or Stage.FULL_TEXT in outcomes
