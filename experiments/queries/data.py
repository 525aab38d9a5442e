"""The data sets that a user may train on, each identified by a key such as "review:3"."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import Any

from django.db.models import Q, QuerySet

from citesift.accounts.models import User
from citesift.ml.oversampling.dataset import preview_notices
from citesift.ml.registry import StudyError
from experiments.dataset_storage import DatasetTable, load_table
from experiments.models import Dataset, Purpose, Upload
from experiments.queries.labels import (
    LabelledCitations,
    annotate_class_sizes,
    get_review_labels,
    get_training_labels,
)
from experiments.queries.reasons import (
    ExclusionCount,
    count_exclusions,
    count_reason_classes,
    load_reasons_table,
)
from screening.core.exceptions import ActionError
from screening.core.member_rows import get_readable_reviews
from screening.decisions.progress import StageProgress, list_progress
from screening.models import Review, Source, SourceKind, SourceState, Stage

TOO_FEW_REASONS = "The review has fewer than two classes. Screen more, and give reasons to exclude."
STUDY_TYPE_BY_PURPOSE = {"labels": "imbalance", "classes": "oversampling"}


@dataclass(frozen=True)
class DatasetOption:
    """A data set that a user can select. Its texts are loaded only by `load_table`."""

    key: str
    name: str
    label_source: str  # shown to the user
    classes: dict[str, int]  # record counts by class name
    load_table: Callable[[], DatasetTable]
    review_id: int | None = None
    is_upload: bool = False
    upload: Upload | None = None
    blocking_reason: str = ""  # why it cannot be used with any settings
    settings: dict[str, Any] | None = None  # for a run's copy, the stored settings of that run
    kind: str = "imbalance"  # the study type that accepts it; simulations accept "imbalance" too
    notices: Sequence[str] = ()
    unlabelled_count: int = 0  # a simulation requires 0

    @property
    def record_count(self) -> int:
        return sum(self.classes.values())


def get_training_sets(user: User) -> QuerySet[Source]:
    finished = Source.objects.filter(kind=SourceKind.TRAINING, state=SourceState.DONE)
    training_sets = finished.filter(review__in=get_readable_reviews(user))
    return annotate_class_sizes(training_sets).select_related("review").order_by("pk")


def get_uploads(user: User, *purposes: Purpose) -> QuerySet[Upload]:
    uploads = Upload.objects.filter(owner=user, purpose__in=purposes or Purpose.values)
    return uploads.select_related("job").order_by("pk")


def get_readable_datasets(user: User) -> QuerySet[Dataset]:
    """Return the runs' copies whose texts `user` may read.

    Access to a run's results gives no access to the texts of its other reviews.
    """
    allowed = Q(review__in=get_readable_reviews(user))
    if user.is_superuser:
        allowed |= Q(is_upload=True)
    return Dataset.objects.filter(allowed)


def build_labelled_option(
    key: str, name: str, review: Review, labelled: LabelledCitations
) -> DatasetOption:
    classes = dict(zip(("included", "excluded"), labelled.class_sizes, strict=True))
    return DatasetOption(key, name, labelled.label_source, classes, labelled.load_table, review.pk)


def build_review_options(reviews: Sequence[Review]) -> Iterator[DatasetOption]:
    for review, stages in zip(reviews, list_progress(reviews), strict=True):
        labelled, abstract_stage = get_review_labels(review, stages), stages[Stage.ABSTRACT]
        option = build_labelled_option(f"review:{review.pk}", review.title, review, labelled)
        yield replace(option, unlabelled_count=abstract_stage.total - abstract_stage.settled)


def build_reason_options(reviews: Sequence[Review]) -> Iterator[DatasetOption]:
    return map(build_reason_option, reviews, list_progress(reviews), count_exclusions(reviews))


def build_reason_option(
    review: Review, stages: dict[str, StageProgress], exclusions: list[ExclusionCount]
) -> DatasetOption:
    labelled = get_review_labels(review, stages)
    classes, no_reason_count = count_reason_classes(labelled, exclusions)
    notices = (
        [f"Excluded with no reason, and so left out: {no_reason_count:,}."]
        if no_reason_count
        else []
    )
    blocking_reason = ""
    try:
        notices += preview_notices(classes)
    except StudyError as error:
        blocking_reason = str(error) if len(classes) > 1 else TOO_FEW_REASONS
    return DatasetOption(
        key=f"reasons:{review.pk}",
        name=review.title,
        label_source="Includes and exclusion reasons",
        classes=classes,
        load_table=partial(load_reasons_table, review, labelled),
        review_id=review.pk,
        blocking_reason=blocking_reason,
        kind="oversampling",
        notices=notices,
    )


def build_training_set_option(source: Source) -> DatasetOption:
    name = f"{source.review.title}: {source.name}"
    return build_labelled_option(
        f"training:{source.pk}", name, source.review, get_training_labels(source)
    )


def build_upload_option(upload: Upload) -> DatasetOption:
    blocking_reason = upload.job.error if upload.job else ""
    return DatasetOption(
        key=f"upload:{upload.pk}",
        name=PurePath(upload.name.removesuffix(".gz")).stem,
        label_source="Uploaded file",
        classes=upload.classes,
        load_table=partial(load_table, upload.table),
        is_upload=True,
        upload=upload,
        blocking_reason=""
        if upload.table
        else blocking_reason or f"{upload.name} is still being read.",
        kind=STUDY_TYPE_BY_PURPOSE.get(upload.purpose, ""),
        notices=upload.notices,
        unlabelled_count=upload.left_out,
    )


def build_stored_option(dataset: Dataset) -> DatasetOption:
    return DatasetOption(
        key=f"stored:{dataset.pk}",
        name=dataset.name,
        label_source=dataset.basis,
        classes=dataset.classes,
        load_table=partial(load_table, dataset.table),
        review_id=dataset.review_id,
        is_upload=dataset.is_upload,
        settings=dataset.benchmark.settings,
        kind=dataset.benchmark.kind,
    )


# Maps a key's prefix to the rows that a user may select, and the function that makes them options.
ORIGINS: dict[
    str, tuple[Callable[[User], QuerySet[Any]], Callable[..., Iterator[DatasetOption]]]
] = {
    "review": (get_readable_reviews, build_review_options),
    "reasons": (get_readable_reviews, build_reason_options),
    "training": (get_training_sets, partial(map, build_training_set_option)),
    "upload": (get_uploads, partial(map, build_upload_option)),
    "stored": (get_readable_datasets, partial(map, build_stored_option)),
}


def list_dataset_options(user: User) -> list[DatasetOption]:
    """Return the reviews, each followed by its training sets, and then the labelled uploads."""
    options = [
        *build_review_options(list(get_readable_reviews(user))),
        *map(build_training_set_option, get_training_sets(user)),
    ]
    options.sort(key=lambda option: option.name.casefold())
    return [*options, *map(build_upload_option, get_uploads(user, Purpose.LABELS))]


def list_multiclass_options(user: User) -> list[DatasetOption]:
    """Return the oversampling study's options: the reviews, and then the uploaded tables."""
    tables = get_uploads(user, Purpose.CLASSES)
    return [
        *build_reason_options(list(get_readable_reviews(user))),
        *map(build_upload_option, tables),
    ]


def get_dataset_option(user: User, key: str, kind: str | None = "imbalance") -> DatasetOption:
    """Return the option with `key`, for the study type `kind`, or for any if that is None.

    Another user's data set raises the same ActionError as one that does not exist.
    """
    origin, _, row_id = key.partition(":")
    if origin in ORIGINS and row_id.isdecimal() and len(row_id) < 19:
        get_rows, build_options = ORIGINS[origin]
        for option in build_options(list(get_rows(user).filter(pk=int(row_id)))):
            if kind not in (None, option.kind):
                raise ActionError(
                    f"“{option.name}” as {key} is data for another kind of benchmark."
                )
            return option
    raise ActionError(
        "A chosen data set no longer exists, or belongs to a review of which you are not a "
        "member. Choose again."
    )
