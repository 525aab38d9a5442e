"""The registry of job types. A Job row stores a type's name, and never a Python path."""

from collections.abc import Callable
from dataclasses import dataclass

from django.utils.module_loading import import_string

from citesift.jobs.models import Queue


@dataclass(frozen=True)
class JobType:
    name: str  # stored in `Job.task`; never changes once released
    function_path: str  # imported by the worker, so that the web process loads no heavy library
    queue: Queue
    # The keys of `Job.arguments`, in the order of the function's parameters after the first.
    argument_keys: tuple[str, ...]
    waits_on_network: bool = False

    def load_function(self) -> Callable[..., None]:
        return import_string(self.function_path)

    def validate_arguments(self, arguments: dict[str, object]) -> None:
        if arguments.keys() != set(self.argument_keys):
            raise TypeError(f"{self.name} takes {self.argument_keys}, not {tuple(arguments)}.")


JOB_TYPES: dict[str, JobType] = {}


def register_job_type(
    name: str, function_path: str, queue: Queue, *argument_keys: str, waits_on_network: bool = False
) -> JobType:
    if name in JOB_TYPES:
        raise ValueError(f"The job type {name} is already registered.")
    JOB_TYPES[name] = JobType(name, function_path, queue, argument_keys, waits_on_network)
    return JOB_TYPES[name]
