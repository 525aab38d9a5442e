"""Trains one strategy, and ranks a review's unlabelled citations with it."""

from citesift.bibliography.record import build_record_text
from citesift.jobs.runner import JobContext, JobError
from citesift.ml.imbalance.settings import load_settings
from citesift.ml.imbalance.transfer import rank_with_strategy
from citesift.ml.registry import StudyError
from experiments.dataset_storage import get_texts
from experiments.models import Transfer
from experiments.queries.data import get_dataset_option
from experiments.queries.labels import get_unlabelled_citations
from screening.core.exceptions import ActionError


def run_transfer(context: JobContext, transfer_id: int) -> None:
    if (transfer := Transfer.objects.filter(pk=transfer_id).first()) is None:
        return
    context.report_progress(0, "Tuning and training")
    citations = get_unlabelled_citations(transfer.review, registry_only=transfer.registry_only)
    rows = list(citations.values_list("pk", "title", "abstract"))
    try:
        table = get_dataset_option(transfer.requested_by, transfer.data).load_table()
        ranked = rank_with_strategy(
            get_texts(table),
            table["label"],
            [build_record_text(title, abstract) for _, title, abstract in rows],
            load_settings(transfer.settings),
            learner=transfer.learner,
            balancing=transfer.balancing,
            metric=transfer.metric,
        )
    except (ActionError, StudyError) as error:
        raise JobError(str(error)) from error
    scores = [(rows[index][0], score) for index, score in ranked]
    with context.open_transaction():
        Transfer.objects.filter(pk=transfer_id).update(scores=scores)
