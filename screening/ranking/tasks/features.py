"""Builds what a review's rankings derive from its texts, and not from any decision."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from citesift.ml.pretrained import read_pretrained_parameters
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.pool_matrix import PoolMatrix
from citesift.ml.ranking.ranker import Ranker, build_ranker
from screening.models import Review, Verdict
from screening.models.ranking import ID_TYPECODE

SIGNS: dict[str, int] = {Verdict.INCLUDE: 1, Verdict.EXCLUDE: -1}  # a Maybe teaches nothing
ARRAY_FIELDS = ("ids", "training_signs", "training_duplicates")


@dataclass(frozen=True)
class ReviewFeatures:
    ranker: Ranker
    ids: np.ndarray  # ascending, one for each of the ranker's rows
    training_signs: np.ndarray  # rows of (a training-only citation's id, its sign)
    training_duplicates: np.ndarray  # rows of (a training id, the same study's id in the pool)

    def dump_arrays(self) -> dict[str, np.ndarray]:
        return self.ranker.pool.dump_arrays() | {name: getattr(self, name) for name in ARRAY_FIELDS}

    @classmethod
    def load_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "ReviewFeatures":
        hyperparameters = read_pretrained_parameters().hyperparameters
        ranker = Ranker(PoolMatrix.load_arrays(arrays), hyperparameters)
        return cls(ranker, *(arrays[name] for name in ARRAY_FIELDS))


def build_pair_array(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.array(pairs, dtype=ID_TYPECODE).reshape(-1, 2)


def build_features(review: Review) -> ReviewFeatures:
    """Vectorize all imported citations. Duplicates get rows too, so a merge rebuilds nothing."""
    ids: list[int] = []

    def create_input(pk: int, *fields: object) -> RankerInput:
        ids.append(pk)
        return RankerInput._make(fields)

    rows = review.citations.filter_imported().order_by("pk").values_list("pk", *RankerInput._fields)
    ranker = build_ranker(
        (create_input(*row) for row in rows.iterator()),
        inclusion_text=f"{review.title} {review.question} {review.inclusion_criteria}",
        exclusion_text=review.exclusion_criteria,
    )
    labels = review.citations.filter_training_only().values_list("pk", "file_label")
    training_signs = [(pk, SIGNS.get(label, 0)) for pk, label in labels]
    return ReviewFeatures(
        ranker,
        np.array(ids, dtype=ID_TYPECODE),
        build_pair_array(training_signs),
        build_pair_array(find_training_duplicates(review) if training_signs else []),
    )


def find_training_duplicates(review: Review) -> list[tuple[int, int]]:
    """Return (training id, citation id) for each study that is in both a training set and a search.

    They are matched by PMID or DOI. A training record with neither was copied from the review, and
    is matched by its text.
    """

    def list_match_keys(pmid: str, doi: str, *text: str) -> list[object]:
        return [key for key in (pmid, doi.lower()) if key] or [hash(text)]

    columns = ("pk", "pmid", "doi", "title", "abstract")
    training_rows = review.citations.filter_training_only().values_list(*columns).iterator()
    training_id_by_key = {
        key: pk for pk, *fields in training_rows for key in list_match_keys(*fields)
    }
    return [
        (training_id_by_key[key], pk)
        for pk, *fields in review.citations.filter_identified().values_list(*columns).iterator()
        for key in list_match_keys(*fields)
        if key in training_id_by_key
    ]
