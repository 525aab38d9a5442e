"""The name and JSON format of every Checkpoint row. Unfinished imports keep them over upgrades."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from citesift.bibliography.record import Record
from citesift.clients.identifiers import Identifiers
from citesift.clients.pubmed import SearchResult, SearchSummary
from citesift.clients.ranges import PmidRange
from citesift.clients.registry import PagingState
from citesift.clients.sampling import SamplingParameters, SamplingState
from citesift.clients.training_set import NegativeSample
from citesift.stored_formats import StoredField, StoredSchema
from screening.retrieval.stored_fields import (
    MISSED_PMIDS_FIELD,
    SEARCH_SUMMARY_FIELDS,
    SEARCHED_ON_FIELD,
)

Value = TypeVar("Value")


@dataclass(frozen=True)
class CheckpointFormat(Generic[Value]):
    name: str  # stored in `Checkpoint.name`; never changes once released
    dump: Callable[[Value], Any]
    load: Callable[[Any], Value]

    def build_name(self, key: str | int | None) -> str:
        """Return the row's name. A `key` distinguishes the rows of a format that has several."""
        return self.name if key is None else f"{self.name} {key}"


def create_object_format(
    name: str, value_type: Callable[..., Value], *fields: StoredField
) -> CheckpointFormat[Value]:
    """Return the format that stores a `value_type` as a JSON object of `fields`."""
    schema = StoredSchema(f"the checkpoint “{name}”", *fields)
    return CheckpointFormat(
        name, schema.dump_object, lambda stored: value_type(**schema.load_values(stored))
    )


# Every import from PubMed


@dataclass(frozen=True)
class Omissions:
    missing: list[str]  # PMIDs for which PubMed has no record
    unsent: list[str]  # PMIDs that ESearch lists, but whose records EFetch did not send


# One row for each batch with omissions, keyed by the batch's first PMID.
OMISSIONS = create_object_format(
    "omitted",
    Omissions,
    StoredField("missing", list, default=[]),
    StoredField("unsent", list, default=[]),
)
# The reason for rejecting a record that exceeds a field limit, keyed by its identifier.
REJECTIONS: CheckpointFormat[str] = CheckpointFormat("oversized", str, str)

# PubMed searches


@dataclass(frozen=True)
class DatedSearchResult(SearchResult):
    searched_on: str


HITS = create_object_format(
    "hits", DatedSearchResult, *SEARCH_SUMMARY_FIELDS, StoredField("pmids", list), SEARCHED_ON_FIELD
)

# Lists of PMIDs and DOIs


@dataclass(frozen=True)
class ResolvedDois:
    pmids: list[str]
    failure_reasons: list[str]  # a sentence for each DOI that gave no PMID


IDENTIFIERS = create_object_format(
    "given",
    Identifiers,
    StoredField("pmids", list, default=[]),
    StoredField("dois", list, default=[]),
)
# One row for each batch of DOIs, keyed by the batch's index.
RESOLVED_DOIS = create_object_format(
    "dois",
    ResolvedDois,
    StoredField("pmids", list),
    StoredField("reasons", list, attribute="failure_reasons", default=[]),
)

# ClinicalTrials.gov searches

SEARCH_DATE: CheckpointFormat[str] = CheckpointFormat("searched_on", str, str)
# Without `seen_nct_ids`, because rewriting that list after every page would take quadratic time.
PAGING = create_object_format(
    "paging",
    PagingState,
    StoredField("total", int | None, attribute="total_count", default=None),
    StoredField("token", str, attribute="page_token", default=""),
    StoredField("idle_pages", int, attribute="idle_page_count", default=0),
)
# One row for each page, keyed by the number of studies on the earlier pages.
SEEN_NCT_IDS: CheckpointFormat[list[str]] = CheckpointFormat("seen", list, list)

# Training sets


@dataclass(frozen=True)
class TrainingInput:
    records: list[Record]  # the included studies, some with only a PMID or DOI
    rejections: list[str]  # why other entries of an uploaded file could not be read
    excluded_pmids: list[str]  # passed abstract screening, and so must not become negatives


@dataclass(frozen=True)
class SearchCoverage(SearchSummary):
    missed_pmids: list[str]  # positives that are not hits of the search
    searched_on: str


RECORD_SCHEMA = StoredSchema(
    "an included study",
    StoredField("id", str, default=""),
    StoredField("title", str, default=""),
    StoredField("abstract", str, default=""),
    StoredField("authors", str, default=""),
    StoredField("year", int | None, default=None),
    StoredField("journal", str, default=""),
    StoredField("volume", str, default=""),
    StoredField("issue", str, default=""),
    StoredField("pages", str, default=""),
    StoredField("doi", str, default=""),
    StoredField("pmid", str, default=""),
    StoredField("nct_id", str, default=""),
    StoredField("url", str, default=""),
    StoredField("keywords", str, default=""),
    StoredField("publication_types", str, default=""),
    StoredField("notes", str, default=""),
    StoredField("reference_type", str, default=""),
    StoredField("language", str, default=""),
    StoredField("issn", str, default=""),
    StoredField("isbn", str, default=""),
    StoredField("publisher", str, default=""),
    StoredField("pmcid", str, default=""),
    StoredField("accession_number", str, default=""),
    StoredField("registry_ids", str, default=""),
    StoredField("extra_fields", str, default=""),
    StoredField("label", str, default=""),
    StoredField("reason", str, default=""),
    StoredField("full_text_label", str, default=""),
    StoredField("full_text_reason", str, default=""),
    StoredField("history", str, default=""),
)
TRAINING_INPUT_SCHEMA = StoredSchema(
    "the input of a training set",
    StoredField("records", list),
    StoredField("rejections", list, default=[]),
    StoredField("avoid", list, attribute="excluded_pmids", default=[]),
)
SAMPLING_SCHEMA = StoredSchema(
    "the state of a sample",
    StoredField("task", list, attribute="parameters"),
    StoredField("pending", list, attribute="pending_ranges"),
    StoredField("pmids", list),
)


def dump_training_input(training_input: TrainingInput) -> dict[str, Any]:
    records = [RECORD_SCHEMA.dump_object(record) for record in training_input.records]
    return TRAINING_INPUT_SCHEMA.dump_object(training_input) | {"records": records}


def load_training_input(stored: object) -> TrainingInput:
    values = TRAINING_INPUT_SCHEMA.load_values(stored)
    records = [Record(**RECORD_SCHEMA.load_values(record)) for record in values.pop("records")]
    return TrainingInput(records=records, **values)


def dump_sampling_state(state: SamplingState) -> dict[str, Any]:
    parameters = state.parameters
    return SAMPLING_SCHEMA.dump_object(state) | {
        "task": [parameters.query, parameters.hit_count, parameters.sample_size, parameters.seed],
        "pending": [
            [pmid_range.low, pmid_range.high, pmid_range.hit_count, pmid_range.offset]
            for pmid_range in state.pending_ranges
        ],
    }


def load_sampling_state(stored: object) -> SamplingState:
    values = SAMPLING_SCHEMA.load_values(stored)
    query, hit_count, sample_size, seed = values["parameters"]
    return SamplingState(
        SamplingParameters(query=query, hit_count=hit_count, sample_size=sample_size, seed=seed),
        [
            PmidRange(low=low, high=high, hit_count=range_hit_count, offset=offset)
            for low, high, range_hit_count, offset in values["pending_ranges"]
        ],
        values["pmids"],
    )


TRAINING_INPUT = CheckpointFormat("given", dump_training_input, load_training_input)
# Saved in the transaction that stores the positives, so its presence marks that step as done.
LOOKUP_OMISSIONS: CheckpointFormat[list[str]] = CheckpointFormat("left out", list, list)
LOOKUP_WARNINGS: CheckpointFormat[list[str]] = CheckpointFormat("lookup warnings", list, list)
SEARCH_COVERAGE = create_object_format(
    "search", SearchCoverage, *SEARCH_SUMMARY_FIELDS, MISSED_PMIDS_FIELD, SEARCHED_ON_FIELD
)
SAMPLING_STATE = CheckpointFormat("sampling", dump_sampling_state, load_sampling_state)
NEGATIVE_SAMPLE = create_object_format(
    "sample",
    NegativeSample,
    StoredField("query", str, default=""),
    StoredField("candidates", int, attribute="candidate_count"),
    StoredField("wanted", int, attribute="target_count"),
    StoredField("pmids", list),
    StoredField("warnings", list, default=[]),
)
