"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

RUN_CELL = register_job_type(
    "benchmarks.run_cell",
    "experiments.tasks.runs.run_cell",
    Queue.BENCHMARKS,
    "dataset_id",
    "label",
    "first",
    "units",
)
CLOSE_RUN = register_job_type(
    "benchmarks.close_run", "experiments.tasks.runs.close_run", Queue.BENCHMARKS, "benchmark_id"
)
RANK_WITH_STRATEGY = register_job_type(
    "benchmarks.rank_with_strategy",
    "experiments.tasks.transfers.run_transfer",
    Queue.IMPORTS,
    "transfer_id",
)
READ_LABELLED_UPLOAD = register_job_type(
    "benchmarks.read_labelled_upload",
    "experiments.tasks.uploads.read_labelled_upload",
    Queue.IMPORTS,
    "upload_id",
)
READ_CLASS_TABLE = register_job_type(
    "benchmarks.read_class_table",
    "experiments.tasks.uploads.read_class_table",
    Queue.IMPORTS,
    "upload_id",
    "columns",
)
