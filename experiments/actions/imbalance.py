"""Launches the class-imbalance study, and requests rankings with one of its strategies."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from citesift.accounts.access import require_administrator
from citesift.accounts.models import User
from citesift.jobs.queue import enqueue_job
from citesift.ml.imbalance.settings import (
    DEFAULT_BALANCING,
    DEFAULT_LEARNER,
    LIMITS,
    METRICS,
    SETTINGS_SCHEMA,
    ImbalanceSettings,
    load_settings,
    supports_balancing,
)
from citesift.ml.registry import LEARNERS
from experiments.actions.runs import (
    get_review_options,
    lock_reviews,
    raise_on_problems,
    start_run,
    translate_study_errors,
)
from experiments.imbalance import find_dataset_problem
from experiments.job_types import RANK_WITH_STRATEGY
from experiments.models import Benchmark, Transfer
from experiments.queries.data import DatasetOption, get_dataset_option
from experiments.queries.labels import get_unlabelled_citations
from screening.core.exceptions import ActionError
from screening.core.member_rows import get_readable_reviews


def launch_imbalance(*, user: User, data: Sequence[str], **settings: Any) -> Benchmark:
    """Start a run on the data set keys in `data`. Omitted `settings` default to the paper's."""
    require_administrator(user)
    with translate_study_errors():
        study_settings = ImbalanceSettings(**settings)
    options = get_review_options(user, data)
    raise_on_problems(find_dataset_problem(option, study_settings.folds) for option in options)
    return start_run(
        user=user,
        kind="imbalance",
        options=options,
        settings=SETTINGS_SCHEMA.dump_object(study_settings),
    )


def choose_tuning_settings(option: DatasetOption) -> ImbalanceSettings:
    """Return the settings of the run that `option` is a copy in, if it is one.

    Otherwise return the paper's, with fewer folds if the smaller class requires it.
    """
    if option.settings:
        return load_settings(option.settings)
    max_folds = max(int(LIMITS["folds"][0]), min(option.classes.values(), default=0))
    return ImbalanceSettings(folds=min(ImbalanceSettings().folds, max_folds))


def request_transfer(
    *,
    user: User,
    data: str,
    review_id: int,
    registry_only: bool = False,
    learner: str = DEFAULT_LEARNER,
    balancing: str = DEFAULT_BALANCING,
    metric: str = "auc",
) -> Transfer:
    """Enqueue a job that trains on the data set key `data` and ranks the review's citations."""
    option = get_dataset_option(user, data)
    review = get_readable_reviews(user).filter(pk=review_id).first()
    if review is None:
        raise ActionError("Choose one of your own reviews to rank.")
    with translate_study_errors():
        ImbalanceSettings(learners=(learner,), balancings=(balancing,))
    if metric not in METRICS:
        raise ActionError(f"Choose one of these metrics: {', '.join(METRICS)}.")
    if not supports_balancing(learner, balancing):
        raise ActionError(
            f"{LEARNERS[learner].label} takes no class weights. Choose another balancing."
        )
    settings = choose_tuning_settings(option)
    raise_on_problems([find_dataset_problem(option, settings.folds)])
    if not get_unlabelled_citations(review, registry_only=registry_only).exists():
        record_noun = "registry records" if registry_only else "citations"
        raise ActionError(
            f"“{review}” has no unlabelled {record_noun}. Import some, or choose another."
        )
    with transaction.atomic():
        lock_reviews([review.pk, option.review_id])
        transfer = Transfer.objects.create(
            requested_by=user,
            review=review,
            registry_only=registry_only,
            data=data,
            trained_on=option.name,
            training_review_id=option.review_id,
            learner=learner,
            balancing=balancing,
            metric=metric,
            settings=SETTINGS_SCHEMA.dump_object(settings),
        )
        # This short job uses the imports queue, so that it does not wait for hours of cells.
        # All share one scope, because threads would share liblinear's random generator.
        transfer.job = enqueue_job(RANK_WITH_STRATEGY, scope="transfers", transfer_id=transfer.pk)
        transfer.save()
    return transfer
