"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

FILL_ABSTRACTS = register_job_type(
    "retrieval.fill_abstracts",
    "screening.retrieval.tasks.abstracts.fill_missing_abstracts",
    Queue.IMPORTS,
    "review_id",
    waits_on_network=True,
)
IMPORT_PUBMED_SEARCH = register_job_type(
    "retrieval.import_pubmed_search",
    "screening.retrieval.tasks.pubmed.import_search",
    Queue.IMPORTS,
    "source_id",
    waits_on_network=True,
)
IMPORT_IDENTIFIERS = register_job_type(
    "retrieval.import_identifiers",
    "screening.retrieval.tasks.pubmed.import_list",
    Queue.IMPORTS,
    "source_id",
    waits_on_network=True,
)
IMPORT_REGISTRY_SEARCH = register_job_type(
    "retrieval.import_registry_search",
    "screening.retrieval.tasks.registry.import_search",
    Queue.IMPORTS,
    "source_id",
    waits_on_network=True,
)
BUILD_TRAINING_SET = register_job_type(
    "retrieval.build_training_set",
    "screening.retrieval.tasks.training.import_training_set",
    Queue.IMPORTS,
    "source_id",
    waits_on_network=True,
)
