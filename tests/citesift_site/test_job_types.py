"""Job type names and argument keys are stored in databases, so changing one needs a migration."""

import inspect

import pytest

from citesift.jobs.queue import build_job
from citesift.jobs.registry import JOB_TYPES, register_job_type

# The queue and the argument keys of each job type.
RELEASED_JOB_TYPES = {
    "archive.restore": ("imports", ("review_id", "name", "people", "user_id")),
    "benchmarks.close_run": ("benchmarks", ("benchmark_id",)),
    "benchmarks.rank_with_strategy": ("imports", ("transfer_id",)),
    "benchmarks.read_class_table": ("imports", ("upload_id", "columns")),
    "benchmarks.read_labelled_upload": ("imports", ("upload_id",)),
    "benchmarks.run_cell": ("benchmarks", ("dataset_id", "label", "first", "units")),
    "decisions.recompute": ("ranking", ("review_id", "source_id")),
    "duplicates.merge": ("imports", ("review_id",)),
    "exports.write": ("imports", ("review_id", "export_id")),
    "imports.apply_decisions": ("imports", ("source_id",)),
    "imports.find_repeats": ("imports", ("review_id",)),
    "imports.inspect_stored": ("imports", ("review_id",)),
    "imports.read_file": ("imports", ("source_id",)),
    "ranking.refresh_stale": ("ranking", ("review_id",)),
    "retrieval.build_training_set": ("imports", ("source_id",)),
    "retrieval.fill_abstracts": ("imports", ("review_id",)),
    "retrieval.import_identifiers": ("imports", ("source_id",)),
    "retrieval.import_pubmed_search": ("imports", ("source_id",)),
    "retrieval.import_registry_search": ("imports", ("source_id",)),
    "reviews.purge": ("imports", ("deleted_review_id",)),
}


def test_the_registered_names_queues_and_argument_keys_are_the_released_ones():
    registered = {
        name: (job_type.queue, job_type.argument_keys)
        for name, job_type in JOB_TYPES.items()
        if not job_type.function_path.startswith("tests.")
    }
    assert registered == RELEASED_JOB_TYPES


@pytest.mark.parametrize("name", RELEASED_JOB_TYPES)
def test_the_function_imports_and_takes_a_context_and_exactly_the_argument_keys(name):
    job_type = JOB_TYPES[name]
    signature = inspect.signature(job_type.load_function(), follow_wrapped=False)
    _, *parameters = signature.parameters.values()
    # The runner passes arguments by position, so a parameter's name may differ from its key.
    assert len(parameters) == len(job_type.argument_keys)
    for index, parameter in enumerate(parameters):
        assert parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        if parameter.name in job_type.argument_keys or parameter.name.endswith("_id"):
            assert parameter.name == job_type.argument_keys[index]


@pytest.mark.parametrize("arguments", [{}, {"review_id": 1, "extra": 2}, {"source_id": 1}])
def test_a_job_with_other_argument_keys_is_rejected(arguments):
    with pytest.raises(TypeError, match=r"duplicates\.merge takes"):
        build_job(JOB_TYPES["duplicates.merge"], arguments, scope="review:1")


def test_a_name_cannot_be_registered_twice():
    with pytest.raises(ValueError, match="already registered"):
        register_job_type("duplicates.merge", "tests.unused", "imports")
