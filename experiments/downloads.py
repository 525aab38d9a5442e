"""The exports of a strategy's ranking and a run's data set. An option holds the row's id."""

from citesift.bibliography.exports import APPENDED_COLUMNS, RECORD_COLUMNS
from citesift.web.downloads import Download, build_table_download
from experiments.dataset_storage import load_table
from experiments.models import Dataset
from experiments.queries.transfers import get_readable_transfers, iterate_ranked_citations
from screening.core.exceptions import StaleStateError
from screening.exports import registry
from screening.exports.progress import RowCounter
from screening.exports.registry import ExportType, Options, exceeds_direct_rows
from screening.models import Membership


def is_large_transfer(member: Membership, options: Options) -> bool:
    return exceeds_direct_rows(member.review.citations.filter_pool())


def build_transfer_download(member: Membership, options: Options, counter: RowCounter) -> Download:
    transfer = get_readable_transfers(member.user).filter(pk=int(options["transfer_id"])).first()
    if transfer is None:
        raise StaleStateError("This ranking has been deleted.")
    counter.expected_count = len(transfer.scores or [])
    rows = (
        [
            *(rank, round(score, 6), citation.original_id or citation.pk),
            *(getattr(citation, name) for name in RECORD_COLUMNS),
            next((url for _, url in citation.links), ""),
            *(getattr(citation, name) for name in APPENDED_COLUMNS),
        ]
        for rank, score, citation in counter.count_rows(iterate_ranked_citations(transfer))
    )
    columns = ["rank", "score", "id", *RECORD_COLUMNS, "link", *APPENDED_COLUMNS]
    return build_table_download(columns, rows, name=f"{transfer.review} ranked")


def is_large_dataset(member: Membership, options: Options) -> bool:
    datasets = Dataset.objects.filter(pk=int(options["dataset_id"]))
    return datasets.filter(size__gt=registry.MAX_DIRECT_ROWS).exists()


def build_review_dataset_download(
    member: Membership, options: Options, counter: RowCounter
) -> Download:
    dataset = Dataset.objects.filter(pk=int(options["dataset_id"]), review=member.review).first()
    if dataset is None:
        raise StaleStateError("The benchmark run of this data set has been deleted.")
    return build_dataset_download(dataset, counter)


def build_dataset_download(dataset: Dataset, counter: RowCounter) -> Download:
    table, counter.expected_count = load_table(dataset.table), dataset.size
    columns = ["title" if name == "text" else name for name in table]  # readers need a title
    rows = counter.count_rows(zip(*table.values(), strict=True))
    return build_table_download(columns, rows, name=dataset.name)


REVIEW_DATASET = ExportType("review-dataset", is_large_dataset, build_review_dataset_download)
TRANSFER_RANKING = ExportType("transfer-ranking", is_large_transfer, build_transfer_download)
