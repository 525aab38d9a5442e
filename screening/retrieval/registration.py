"""Registers the source types that fetch records from a service, with their tables."""

from screening.exports.registry import register_export_type
from screening.models import SourceKind
from screening.registries.pages import register_import_panel
from screening.registries.source_types import PrismaBox, SourceType, register_source_type
from screening.registries.tables import register_table
from screening.retrieval import job_types
from screening.retrieval.actions.training import remove_other_training_sets
from screening.retrieval.downloads import TRAINING_SET
from screening.retrieval.models import AbstractFill, Checkpoint

SEARCH_TEMPLATE = "screening/retrieval/parts/source.html"

register_source_type(
    SourceType(
        SourceKind.PUBMED.value,
        "PubMed search",
        job_types.IMPORT_PUBMED_SEARCH,
        template=SEARCH_TEMPLATE,
    )
)
register_source_type(
    SourceType(SourceKind.PMIDS.value, "List of PMIDs", job_types.IMPORT_IDENTIFIERS)
)
register_source_type(
    SourceType(
        SourceKind.REGISTRY.value,
        "ClinicalTrials.gov search",
        job_types.IMPORT_REGISTRY_SEARCH,
        prisma_box=PrismaBox.REGISTERS,
        template=SEARCH_TEMPLATE,
    )
)
register_source_type(
    SourceType(
        SourceKind.TRAINING.value,
        "Training set",
        job_types.BUILD_TRAINING_SET,
        prisma_box=None,
        template="screening/retrieval/parts/training_set.html",
        on_activate=remove_other_training_sets,
    )
)
register_import_panel("screening/retrieval/parts/offers.html")
register_table(Checkpoint, review_lookup="source__review")
register_table(AbstractFill)
register_export_type(TRAINING_SET)
