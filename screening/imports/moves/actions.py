"""Previews, starts and undoes the move of an import."""

import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction

from citesift.accounts.models import User
from citesift.bibliography.formats.screening_tools.covidence import find_list_name
from citesift.bibliography.formats.screening_tools.history import Tool
from citesift.db.operations import delete_rows, open_snapshot
from citesift.limits import MAX_PEOPLE
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError, StaleStateError
from screening.core.locks import require_role
from screening.core.placeholders import PlaceholderKind, create_placeholder
from screening.imports.actions import enqueue_imported_labels, lock_source
from screening.imports.moves.models import MovedVoter
from screening.imports.moves.plan import VERDICTS_BY_LIST, CovidenceList, MovePlan
from screening.imports.moves.preview import MovePreview, MoveSimulation
from screening.imports.moves.queries import list_possible_voters
from screening.imports.moves.summary import (
    MAX_REASONS,
    MAX_TAGS,
    MAX_VOTERS,
    HistorySummary,
    load_summary,
)
from screening.models import Membership, Role, Source, SourceState, Stage
from screening.registries.stages import STAGES


@dataclass(frozen=True)
class MoveChoices:
    people: Mapping[str, User | None]  # by the name in the file; a missing one is a new placeholder
    stage: str = Stage.ABSTRACT  # of the file's votes
    covidence_list: str = ""  # "" for the list that the file's name gives
    same_search: bool = False


@open_snapshot()
def preview_move(*, member: Membership, source: Source, choices: MoveChoices) -> MovePreview:
    require_role(member, Role.OWNER)
    member.review.refresh_from_db()
    return MoveSimulation(member, source, build_plan(member, source, choices)).run()


@transaction.atomic
def move_in(*, member: Membership, source: Source, choices: MoveChoices) -> None:
    """Store `choices`, and enqueue the job that turns the file's data into labels and tags."""
    lock_source(member, source)
    review, plan = member.review, build_plan(member, source, choices)
    if source.is_working or source.error:
        raise ActionError("The last change to this import has not finished. Wait, or retry it.")
    voters = {
        name: choices.people.get(name) or create_placeholder(review, name, PlaceholderKind.MOVED)
        for name in plan.user_ids
    }
    delete_rows(MovedVoter.objects.filter(source=source))
    MovedVoter.objects.bulk_create(
        MovedVoter(review=review, source=source, name=name, user=user)
        for name, user in voters.items()
    )
    source.move = {
        "key": uuid.uuid4().hex,
        "stage": plan.stage,
        "covidence_list": plan.covidence_list,
        "was_same_search": source.is_same_search,
    }
    source.is_same_search = choices.same_search
    enqueue_imported_labels(source)
    record_audit_event(review, member.user, "import", describe_move(source, plan, voters))


@transaction.atomic
def undo_move(*, member: Membership, source: Source, base: str = "") -> None:
    """Revoke the move's labels and delete its tags. `base` is the key of the move on the page."""
    lock_source(member, source)
    if not source.move or base not in ("", source.move.get("key")):
        raise StaleStateError("This move has been undone already.")
    source.is_same_search, source.move = bool(source.move.get("was_same_search")), {}
    enqueue_imported_labels(source)
    text = f"Undid the move of “{source}”. Its votes, decisions and tags no longer count."
    record_audit_event(member.review, member.user, "import", text)


@transaction.atomic
def set_same_search(*, member: Membership, source: Source, same_search: bool) -> None:
    """Set whether the includes of the moved `source` count towards recall."""
    lock_source(member, source)
    if not source.move:
        raise StaleStateError("This import is not moved in.")
    source.is_same_search = same_search
    source.save(update_fields=["is_same_search"])
    record_audit_event(
        member.review, member.user, "import", f"“{source}”: {describe_recall(source)}"
    )


def build_plan(member: Membership, source: Source, choices: MoveChoices) -> MovePlan:
    """Validate `choices`. In the result, a placeholder that is yet to be created has an id < 0."""
    summary = load_summary(source)
    if source.move:
        raise StaleStateError("This import has been moved in already. To change it, undo the move.")
    if source.state != SourceState.DONE:
        raise ActionError("Only a finished import that has not been removed can be moved in.")
    stage, covidence_list = choices.stage, ""
    if summary.tool == Tool.COVIDENCE:
        covidence_list = choices.covidence_list or find_list_name(source.name)
        if covidence_list not in CovidenceList.values:
            raise ActionError("Choose the Covidence list that this file was exported from.")
        has_passed = VERDICTS_BY_LIST[covidence_list].get(Stage.ABSTRACT) == "include"
        stage = Stage.FULL_TEXT if has_passed else Stage.ABSTRACT
    check_limits(summary, stage)
    check_people(member, summary, choices.people)
    user_ids = {
        name: user.pk if (user := choices.people.get(name)) else -number
        for number, name in enumerate(summary.voter_names, 1)
    }
    return MovePlan(summary.tool, stage, covidence_list, user_ids)


def check_limits(summary: HistorySummary, stage: str) -> None:
    limits = {
        "reviewers": (len(summary.voters), MAX_VOTERS),
        "labels or tags": (summary.tag_count, MAX_TAGS),
        "full-text reasons": (summary.reason_count if stage == Stage.FULL_TEXT else 0, MAX_REASONS),
    }
    for noun, (count, limit) in limits.items():
        if count > limit:
            raise ActionError(f"The file names more than {limit:,} {noun}, the limit for a move.")


def check_people(
    member: Membership, summary: HistorySummary, people: Mapping[str, User | None]
) -> None:
    review = member.review
    if unknown_names := sorted(people.keys() - set(summary.voter_names)):
        raise ActionError(f"The file has no reviewer named “{unknown_names[0][:150]}”.")
    possible_voters = list_possible_voters(review)
    name_counts = Counter(user for user in people.values() if user)
    for user, name_count in name_counts.items():
        if user not in possible_voters:
            raise ActionError(f"{user} is not an owner, reviewer or placeholder of this review.")
        if name_count > 1:
            raise ActionError(f"{user} is chosen for {name_count} names. Choose one for each.")
    new_count = len(summary.voters) - len(name_counts)
    if review.memberships.count() + review.placeholders.count() + new_count > MAX_PEOPLE:
        raise ActionError(f"A review holds at most {MAX_PEOPLE:,} people, placeholders included.")


def describe_recall(source: Source) -> str:
    return f"Its includes {'count' if source.is_same_search else 'do not count'} towards recall."


def describe_move(source: Source, plan: MovePlan, voters: Mapping[str, User]) -> str:
    if plan.covidence_list:
        content = f"as its list “{CovidenceList(plan.covidence_list).label}”."
    else:
        content = f"with the {STAGES[plan.stage].adjective} votes made there."
    mappings = [
        f"“{name}” is {f'the placeholder {user}' if user.is_placeholder else user}."
        for name, user in voters.items()
    ]
    recall = describe_recall(source)
    return " ".join([f"Moved in “{source}” from {plan.tool}, {content}", *mappings, recall])
