"""Moves an import in from another screening tool, with its votes."""

from collections import Counter
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from citesift_site.api.reviews import authorize_member
from citesift_site.api.schemas import ImportOut
from screening.core.exceptions import ActionError
from screening.imports.moves import actions
from screening.imports.moves.plan import CovidenceList
from screening.imports.moves.preview import UNREAD, MovePreview, StatusKey
from screening.imports.moves.queries import find_earlier_voters, list_possible_voters
from screening.imports.moves.summary import load_summary
from screening.models import Membership, Outcome, Role, Source, Stage
from screening.registries.stages import STAGES

router = Router(tags=["reviews"])
MOVE_PATH = "/{int:review_id}/imports/{int:source_id}/move"
CountsByStage = dict[str, dict[str, int]]


class MoveIn(Schema):
    people: dict[str, str | None] = Field(
        {},
        description="A username for each of the import's `voters`, or null for a new placeholder. "
        "A name that is left out is mapped as in an earlier move, or else gets a new placeholder",
    )
    stage: Stage = Field(Stage.ABSTRACT, description="What the votes were on")
    covidence_list: CovidenceList | None = Field(
        None, description="By default, as the file is named"
    )
    same_search: bool = Field(False, description="Its includes count towards recall")


class MovePreviewOut(Schema):
    before: CountsByStage = Field(description="By stage and status, as blinding lets you see them")
    after: CountsByStage
    vote_count: int
    note_count: int
    tagged_count: int = Field(description="Records with a tag")
    skipped_count: int = Field(description="Votes by people who have voted on the record here")
    full_text_maybe_count: int = Field(description="Maybes on a full text, which become notes")
    overruled_count: int = Field(description="Team decisions that contradict all their votes")
    hidden_count: int = Field(description="Counted as waiting, because a vote is hidden from you")
    new_reasons: list[str]


def authorize_source(
    request: HttpRequest, review_id: int, source_id: int
) -> tuple[Membership, Source]:
    member = authorize_member(request, review_id, Role.OWNER)
    return member, get_object_or_404(member.review.sources, pk=source_id)


def build_choices(source: Source, move: MoveIn) -> actions.MoveChoices:
    users = list_possible_voters(source.review)
    users_by_username = {user.username.casefold(): user for user in users}
    people: dict[str, Any] = find_earlier_voters(
        source.review, load_summary(source).voter_names, users
    )
    for name, username in move.people.items():
        if username is not None and username.casefold() not in users_by_username:
            raise ActionError(
                f"“{username[:150]}” is not an owner, reviewer or placeholder of this review."
            )
        people[name] = username and users_by_username[username.casefold()]
    return actions.MoveChoices(people, move.stage, move.covidence_list or "", move.same_search)


def group_by_stage(counts: Counter[StatusKey]) -> CountsByStage:
    statuses = [*Outcome.values, UNREAD]
    return {stage: {status: counts[stage, status] for status in statuses} for stage in STAGES}


@router.post(f"{MOVE_PATH}/preview", response=MovePreviewOut)
def preview_move(
    request: HttpRequest, review_id: int, source_id: int, move: MoveIn
) -> dict[str, Any]:
    """The review's counts before and after the move. Nothing is changed."""
    member, source = authorize_source(request, review_id, source_id)
    choices = build_choices(source, move)
    preview: MovePreview = actions.preview_move(member=member, source=source, choices=choices)
    counts = {"before": group_by_stage(preview.before), "after": group_by_stage(preview.after)}
    return vars(preview) | counts


@router.post(MOVE_PATH, response={202: ImportOut})
def move_in(request: HttpRequest, review_id: int, source_id: int, move: MoveIn) -> Status[Source]:
    """The votes are stored in the background. Poll the import until `is_working` is false."""
    member, source = authorize_source(request, review_id, source_id)
    actions.move_in(member=member, source=source, choices=build_choices(source, move))
    return Status(202, source)


@router.post(f"{MOVE_PATH}/undo", response={202: ImportOut})
def undo_move(request: HttpRequest, review_id: int, source_id: int) -> Status[Source]:
    """Takes away the move's votes, decisions and tags. The import's records stay."""
    member, source = authorize_source(request, review_id, source_id)
    actions.undo_move(member=member, source=source)
    return Status(202, source)
