"""The formats of `Source.options` and `Source.details` for searches and training sets."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from citesift.clients.queries import TRIAL_FILTER
from citesift.clients.registry import RegistryQuery
from citesift.clients.training_set import TrainingSetConfig
from citesift.stored_formats import StoredField, StoredSchema
from screening.models import Source

SEARCH_OPTIONS_SCHEMA = StoredSchema(
    "the options of a search",
    StoredField("is_update", bool, default=False),
    StoredField("search", dict | None, attribute="registry_query", default=None),
)
REGISTRY_QUERY_SCHEMA = StoredSchema(
    "a ClinicalTrials.gov query",
    StoredField("term", str, default=""),
    StoredField("condition", str, default=""),
    StoredField("intervention", str, default=""),
)
TRAINING_OPTIONS_SCHEMA = StoredSchema(
    "the options of a training set",
    StoredField("ratio", int, default=20),
    StoredField("pool_filter", str, default=TRIAL_FILTER),
    StoredField("end_date", str | None, default=None),  # ISO 8601
    StoredField("seed", int, default=0),
)

SEARCHED_ON_FIELD = StoredField("searched_on", str, default="")  # ISO 8601
HIT_COUNT_FIELD = StoredField("count", int, default=0)
KNOWN_COUNT_FIELD = StoredField("known_count", int | None, default=None)
SEARCH_SUMMARY_FIELDS = (
    StoredField("query", str, default=""),
    HIT_COUNT_FIELD,
    StoredField("translation", str, default=""),
    StoredField("warnings", list, default=[]),
)
MISSED_PMIDS_FIELD = StoredField("missed", list, attribute="missed_pmids", default=[])

PUBMED_DETAILS_SCHEMA = StoredSchema(
    "the details of a search", *SEARCH_SUMMARY_FIELDS, SEARCHED_ON_FIELD, KNOWN_COUNT_FIELD
)
REGISTRY_DETAILS_SCHEMA = StoredSchema(
    "the details of a search", SEARCHED_ON_FIELD, HIT_COUNT_FIELD, KNOWN_COUNT_FIELD
)
LIST_DETAILS_SCHEMA = StoredSchema("the details of a list of PMIDs", SEARCHED_ON_FIELD)
TRAINING_DETAILS_SCHEMA = StoredSchema(
    "the details of a training set",
    StoredField("origin", str, default=""),
    StoredField("negative_query", str, default=""),
    *SEARCH_SUMMARY_FIELDS,
    MISSED_PMIDS_FIELD,
    SEARCHED_ON_FIELD,
    StoredField("positives", int, attribute="positive_count", default=0),
    StoredField("negatives", int, attribute="negative_count", default=0),
    StoredField("wanted", int, attribute="target_count", default=0),
    StoredField("candidates", int, attribute="candidate_count", default=0),
)


@dataclass(frozen=True)
class SearchOptions:
    is_update: bool  # the review had a finished run of the same search
    registry_query: RegistryQuery | None  # None for PubMed, whose query is `Source.query`


@dataclass(frozen=True, kw_only=True)
class SearchDetails:
    """What a finished search reports. Only PubMed sets `query`, `translation` and `warnings`."""

    searched_on: str
    count: int = 0  # of hits
    known_count: int | None = None  # of hits that earlier runs imported; None in release 0.1.0
    query: str = ""  # as sent
    translation: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class TrainingSetDetails:
    """What a training set reports. Until it is finished, only the first two fields are set."""

    origin: str  # where the included studies came from, such as "a pasted list"
    negative_query: str
    searched_on: str = ""
    query: str = ""  # the review's search, as sent
    count: int = 0  # of its hits
    translation: str = ""
    warnings: list[str] = field(default_factory=list)
    missed_pmids: list[str] = field(default_factory=list)  # positives that are not among its hits
    positive_count: int = 0
    negative_count: int = 0
    target_count: int = 0  # of negatives
    candidate_count: int = 0


def dump_search_options(options: SearchOptions) -> dict[str, Any]:
    stored: dict[str, Any] = {"is_update": options.is_update}
    if options.registry_query:
        stored["search"] = REGISTRY_QUERY_SCHEMA.dump_object(options.registry_query)
    return stored


def load_search_options(source: Source) -> SearchOptions:
    values = SEARCH_OPTIONS_SCHEMA.load_values(source.options)
    if (stored_query := values["registry_query"]) is not None:
        values["registry_query"] = RegistryQuery(**REGISTRY_QUERY_SCHEMA.load_values(stored_query))
    return SearchOptions(**values)


def dump_training_config(config: TrainingSetConfig) -> dict[str, Any]:
    """Return the `Source.options` for `config`, whose `query` is stored as `Source.query`."""
    end_date = config.end_date.isoformat() if config.end_date else None
    return TRAINING_OPTIONS_SCHEMA.dump_object(config) | {"end_date": end_date}


def load_training_config(source: Source) -> TrainingSetConfig:
    values = TRAINING_OPTIONS_SCHEMA.load_values(source.options)
    values["end_date"] = date.fromisoformat(values["end_date"]) if values["end_date"] else None
    return TrainingSetConfig(source.query, **values)


def load_search_details(source: Source) -> SearchDetails:
    """Load the details of a search of either service. The registry stores a subset of the keys."""
    return SearchDetails(**PUBMED_DETAILS_SCHEMA.load_values(source.details))


def load_training_details(source: Source) -> TrainingSetDetails:
    return TrainingSetDetails(**TRAINING_DETAILS_SCHEMA.load_values(source.details))
