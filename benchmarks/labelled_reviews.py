"""The fully labelled reviews on which the ranker is fitted and scored."""

import csv
import gzip
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.ranker import Ranker
from citesift.ml.ranking.simulation import iterate_screening_order

SHARED = Path(__file__).parents[2] / "shared"
# Reviews by one team or on one subject are correlated, so they are held out together.
FAMILIES = {
    "Cohen": "Cohen",
    "Wallace": "Wallace",
    "Hall": "software",
    "Kitchenham": "software",
    "Wahono": "software",
}


@dataclass(frozen=True)
class LabelledReview:
    name: str
    records: list[RankerInput]
    included: np.ndarray
    passed_abstract: np.ndarray | None
    starts: list[list[int]]  # an include and an exclude, as in ASReview's recorded runs

    @property
    def family(self) -> str:
        return FAMILIES.get(self.name.split("_")[0], self.name)


def read_reviews(shared_directory: Path) -> list[LabelledReview]:
    csv.field_size_limit(10**7)
    starts = defaultdict(list)
    with (shared_directory / "yardsticks" / "asreview.csv").open(newline="") as file:
        for run in csv.DictReader(file):
            starts[run["review"]].append(run["start"].split(","))
    return [read_review(shared_directory, name, ids) for name, ids in starts.items()]


def read_review(shared_directory: Path, name: str, starts: list[list[str]]) -> LabelledReview:
    path = shared_directory / "data" / "reviews" / f"{name}.csv.gz"
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    rows_by_id = {row["id"]: index for index, row in enumerate(rows)}
    passed_abstract = np.array([row["label_abstract"] == "1" for row in rows])
    return LabelledReview(
        name,
        [RankerInput(row["title"], row["abstract"], row["authors"]) for row in rows],
        np.array([row["label"] == "1" for row in rows]),
        passed_abstract if passed_abstract.any() else None,
        [[rows_by_id[record_id] for record_id in start_rows] for start_rows in starts],
    )


def replay_until_found(
    ranker: Ranker, labels: np.ndarray, start_rows: Sequence[int], target_mask: np.ndarray
) -> np.ndarray:
    """Return all row indices in screening order, ranked up to the last row in `target_mask`.

    The later rows affect no metric, so they follow in file order.
    """
    order, remaining_count = [], int(target_mask.sum())
    for row in iterate_screening_order(ranker, labels.tolist(), start_rows):
        order.append(row)
        remaining_count -= target_mask[row]
        if not remaining_count and len(order) >= len(start_rows):
            break
    return np.concatenate([order, np.delete(np.arange(len(labels)), order)])


def get_weights_path(directory: Path, family: str) -> Path:
    return directory / f"without-{family}.json"
