"""The kinds of import: the job that fills each, its page, and where PRISMA counts it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from citesift.jobs.registry import JobType


class PrismaBox(Enum):
    DATABASES = "databases"
    REGISTERS = "registers"
    OTHER = "other"  # PRISMA's "other methods", such as citation searching


@dataclass(frozen=True)
class SourceType:
    name: str  # stored in `Source.kind`; never changes once released
    label: str
    job_type: JobType | None  # takes `source_id`; None if an action stores the records
    # The box in which a new import is counted, until an owner changes it. With None, its records
    # only train the ranker, and are never screened or counted.
    prisma_box: PrismaBox | None = PrismaBox.DATABASES
    template: str = ""  # included in the import's page
    # Receives the Source, under the review's lock, when it is finished or restored.
    on_activate: Callable[[Any], None] | None = None


SOURCE_TYPES: dict[str, SourceType] = {}


def register_source_type(source_type: SourceType) -> None:
    SOURCE_TYPES[source_type.name] = source_type


def list_source_type_choices() -> list[tuple[str, str]]:
    return [(source_type.name, source_type.label) for source_type in SOURCE_TYPES.values()]


def list_screened_kinds() -> list[str]:
    """Return the values of `Source.kind` whose records are screened."""
    return [name for name, source_type in SOURCE_TYPES.items() if source_type.prisma_box]
