"""The settings of a simulation, and the limits on its reviews."""

from dataclasses import dataclass

from citesift.ml.registry import check_limits
from citesift.ml.reports.results import Json
from citesift.stored_formats import StoredField, StoredSchema

ORDERS = {"ranked": "CiteSift", "random": "Random order"}
LIMITS: dict[str, tuple[float, float]] = {"starts": (1, 10), "seed": (0, 2**32 - 1)}
MAX_RECORDS = 100_000


@dataclass(frozen=True)
class SimulationSettings:
    starts: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        check_limits(self, LIMITS)


# For `Benchmark.settings` and summaries. These defaults must not follow those of the class,
# because they determine what a stored run without the key means.
SETTINGS_SCHEMA = StoredSchema(
    "the settings of a simulation",
    StoredField("starts", int, default=3),
    StoredField("seed", int, default=0),
)


def load_settings(stored: Json) -> SimulationSettings:
    return SimulationSettings(**SETTINGS_SCHEMA.load_values(stored))


def find_review_problem(
    name: str, include_count: int, exclude_count: int, unlabelled_count: int
) -> str:
    """Return why the review cannot be replayed, or "" if it can."""
    if unlabelled_count:
        return (
            f"{name} has {unlabelled_count:,} record{'s' * (unlabelled_count != 1)} with no "
            "decision to replay. Include or exclude every record first."
        )
    if not (include_count and exclude_count):
        return f"{name} needs at least one included and one excluded record to start from."
    if (record_count := include_count + exclude_count) > MAX_RECORDS:
        return (
            f"{name} has {record_count:,} records, and a simulation takes up to "
            f"{MAX_RECORDS:,}. Use a random sample of them."
        )
    return ""
