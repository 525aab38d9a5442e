"""Reviews, imports, the next record, labels and the ranking."""

from http import HTTPStatus
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Query, Router, Schema, Status, UploadedFile
from ninja.errors import HttpError
from ninja.pagination import LimitOffsetPagination, paginate

from citesift.accounts.access import get_current_user
from citesift.db.ids import MAX_ID
from citesift.limits import MAX_PAGE_SIZE
from citesift_site.api import schemas
from screening.citations.forms import SelectionForm
from screening.citations.queries import RANKED_LIST_COLUMNS, RankedList
from screening.core.access import check_review_access, get_membership
from screening.core.exceptions import ActionError, RecomputeInProgressError
from screening.decisions.assignment import assign_next_citation
from screening.decisions.blinding import filter_visible_labels, get_statuses
from screening.decisions.labels import record_label
from screening.decisions.progress import get_progress
from screening.imports.actions import choose_decisions, upload_files
from screening.models import Label, Membership, Origin, Review, Role, Source, Stage
from screening.ranking.queries import get_ranking_status
from screening.reviews.actions import create_review
from screening.reviews.forms import ReviewForm
from screening.stopping.actions import set_stopped
from screening.stopping.queries import StoppingStatus, get_stopping_status

router = Router(tags=["reviews"])


class BoundedPagination(LimitOffsetPagination):
    """Refuses a larger `limit`, since a client that got a shorter page might skip rows."""

    class Input(Schema):
        limit: int = Field(100, ge=1, le=MAX_PAGE_SIZE)
        offset: int = Field(0, ge=0, le=MAX_ID - MAX_PAGE_SIZE)


def authorize_member(
    request: HttpRequest,
    review_id: int,
    required_role: Role = Role.VIEWER,
    *,
    while_recomputing: bool = False,
) -> Membership:
    member = get_membership(get_current_user(request), review_id)
    try:
        check_review_access(member, required_role, while_recomputing=while_recomputing)
    except RecomputeInProgressError as error:
        raise HttpError(HTTPStatus.LOCKED, str(error)) from error
    return member


def validate_form(form: ReviewForm | SelectionForm) -> None:
    if not form.is_valid():
        raise ActionError(
            " ".join(f"{name}: {errors[0]!s}" for name, errors in form.errors.items())
        )


@router.get("", response=list[schemas.ReviewOut])
def list_reviews(request: HttpRequest) -> QuerySet[Review]:
    return Review.objects.filter(memberships__user=get_current_user(request)).order_by("pk")


@router.post("", response={201: schemas.ReviewOut})
def add_review(request: HttpRequest, review: schemas.ReviewIn) -> Status[Review]:
    form = ReviewForm(review.dict())
    validate_form(form)
    return Status(201, create_review(owner=get_current_user(request), **form.cleaned_data).review)


@router.get("/{int:review_id}", response=schemas.ReviewDetail)
def get_review(request: HttpRequest, review_id: int) -> dict[str, Any]:
    member = authorize_member(request, review_id)
    return {"review": member.review, "role": member.role, "progress": get_progress(member.review)}


@router.get("/{int:review_id}/stopping", response=schemas.StoppingOut)
def get_stopping(request: HttpRequest, review_id: int) -> StoppingStatus:
    """Where the review stands by the stopping rule of its protocol."""
    return get_stopping_status(authorize_member(request, review_id).review)


@router.post("/{int:review_id}/stopping", response=schemas.StoppingOut)
def stop_screening(request: HttpRequest, review_id: int, choice: schemas.StopIn) -> StoppingStatus:
    member = authorize_member(request, review_id)
    set_stopped(member=member, **choice.dict())
    return get_stopping_status(member.review)


@router.get("/{int:review_id}/imports", response=list[schemas.ImportOut])
def list_imports(request: HttpRequest, review_id: int) -> QuerySet[Source]:
    return authorize_member(request, review_id).review.sources.select_related("job").order_by("pk")


@router.post("/{int:review_id}/imports", response={202: schemas.ImportOut})
def add_import(
    request: HttpRequest, review_id: int, file: File[UploadedFile], database: Form[str] = ""
) -> Status[Source]:
    """The file is read in the background. Poll the import until `is_working` is false."""
    member = authorize_member(request, review_id, Role.OWNER)
    return Status(202, upload_files(member=member, files=[file], database=database)[0])


@router.get("/{int:review_id}/imports/{int:source_id}", response=schemas.ImportOut)
def get_import(request: HttpRequest, review_id: int, source_id: int) -> Source:
    sources = authorize_member(request, review_id).review.sources.select_related("job")
    return get_object_or_404(sources, pk=source_id)


@router.post("/{int:review_id}/imports/{int:source_id}/decisions", response=schemas.ImportOut)
def set_import_decisions(
    request: HttpRequest, review_id: int, source_id: int, choice: schemas.DecisionsIn
) -> Source:
    """Keep or ignore the file's labels, or mark the whole file as included or excluded."""
    member = authorize_member(request, review_id, Role.OWNER)
    source = get_object_or_404(member.review.sources, pk=source_id)
    choose_decisions(member=member, source=source, **choice.dict())
    return source


@router.post("/{int:review_id}/next", response=schemas.NextOut)
def next_record(request: HttpRequest, review_id: int, stage: Stage = Stage.ABSTRACT) -> Any:
    """The record to read now. It is held for you, and stays the same until you vote on it."""
    return {
        "citation": assign_next_citation(
            member=authorize_member(request, review_id, while_recomputing=True), stage=stage
        )
    }


@router.post("/{int:review_id}/labels", response=schemas.StatusOut)
def add_label(request: HttpRequest, review_id: int, label: schemas.LabelIn) -> dict[str, Any]:
    member = authorize_member(request, review_id, while_recomputing=True)
    was_served = (member.holding_id, member.holding_stage) == (label.citation_id, label.stage)
    origin = Origin.SERVED if was_served else Origin.PICKED
    canonical_id = record_label(
        member=member,
        origin=Origin.ADJUDICATED if label.adjudicate else origin,
        **label.dict(exclude={"adjudicate"}),
    )
    return {
        "status": get_statuses(member, [canonical_id]).get((canonical_id, label.stage), [None])[0]
    }


@router.get("/{int:review_id}/labels", response=list[schemas.LabelOut])
@paginate(BoundedPagination)
def list_labels(request: HttpRequest, review_id: int) -> QuerySet[Label]:
    """The history, oldest first, without the votes that blinding hides from you."""
    member = authorize_member(request, review_id)
    labels = filter_visible_labels(member).filter(review=member.review)
    return labels.select_related("reviewer").order_by("pk")


@router.get("/{int:review_id}/ranking", response=schemas.RankingOut)
def get_ranking(
    request: HttpRequest,
    review_id: int,
    search: str = "",
    status: str = "",
    stage: Stage = Stage.ABSTRACT,
    offset: int = Query(0, ge=0),
    limit: int = Query(100, ge=1, le=MAX_PAGE_SIZE),
) -> dict[str, Any]:
    """Your ranked list, best first. The filters are those of the Citations page."""
    member = authorize_member(request, review_id)
    form = SelectionForm(member.review, {"search": search, "stage": stage, "status": status})
    validate_form(form)
    is_current = get_ranking_status(member).is_current
    ranked_list = RankedList(member, form.build_selection())
    rows = ranked_list.iterate_rows(ranked_list.ids[offset : offset + limit])
    items = [dict(zip(RANKED_LIST_COLUMNS, row, strict=True)) for row in rows]
    return {"count": len(ranked_list.ids), "is_current": is_current, "items": items}
