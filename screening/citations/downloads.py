"""The exports of the ranked list. Their options are the fields of SelectionForm, and `suffix`."""

from citesift.bibliography.exports import EXPORTS
from citesift.bibliography.formats.date_guard import escape_date_like_cells
from citesift.web.downloads import Download, build_table_download, build_zip_download
from screening.citations.forms import SelectionForm, clean_selection
from screening.citations.queries import RANKED_LIST_COLUMNS, RankedList, select_citations
from screening.exports.progress import RowCounter
from screening.exports.registry import ExportType, Options, exceeds_direct_rows
from screening.models import Membership


def is_large_selection(member: Membership, options: Options) -> bool:
    selection = clean_selection(SelectionForm(member.review, options))
    return exceeds_direct_rows(select_citations(member, selection))


def build_list_download(member: Membership, options: Options, counter: RowCounter) -> Download:
    selection, suffix = clean_selection(SelectionForm(member.review, options)), options["suffix"]
    ranked_list = RankedList(member, selection)
    counter.expected_count = len(ranked_list.ids)
    name = f"{member.review.title[:60]} {selection.status or 'ranked'}"
    rows = counter.count_rows(ranked_list.iterate_rows(ranked_list.ids, unique_ids=suffix == "ris"))
    if suffix == "csv":
        return build_table_download(
            RANKED_LIST_COLUMNS, escape_date_like_cells(RANKED_LIST_COLUMNS, rows), name=name
        )
    return build_table_download(RANKED_LIST_COLUMNS, rows, name=name, suffix=suffix)


def build_decision_zip(member: Membership, options: Options, counter: RowCounter) -> Download:
    """Return a zip with one RIS file for each decision."""
    ranked_list = RankedList(member, clean_selection(SelectionForm(member.review, options)))
    counter.expected_count = len(ranked_list.ids)
    files = (
        (
            f"{decision}.ris",
            EXPORTS["ris"].write(
                RANKED_LIST_COLUMNS,
                counter.count_rows(ranked_list.iterate_rows(ids, unique_ids=True)),
            ),
        )
        for decision, ids in ranked_list.group_by_decision().items()
    )
    return build_zip_download(files, name=f"{member.review.title[:60]} by decision")


RANKED_LIST = ExportType("ranked-list", is_large_selection, build_list_download)
RIS_BY_DECISION = ExportType("ris-by-decision", is_large_selection, build_decision_zip)
