"""Replays the screening of a pool whose decisions are all known."""

from collections.abc import Iterator, Sequence

from citesift.ml.pretrained import PretrainedParameters, read_pretrained_parameters
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.ranker import (
    Ranker,
    build_pool_features,
    create_ranker,
    sort_by_descending_score,
)


def simulate_screening(
    records: Sequence[RankerInput],
    labels: Sequence[bool],
    start_rows: Sequence[int],
    parameters: PretrainedParameters | None = None,
) -> list[int]:
    """Return the indices of all `records` in screening order, beginning with `start_rows`."""
    ranker = create_ranker(build_pool_features(records), parameters or read_pretrained_parameters())
    return list(iterate_screening_order(ranker, labels, start_rows))


def iterate_screening_order(
    ranker: Ranker, labels: Sequence[bool], start_rows: Sequence[int]
) -> Iterator[int]:
    """Yield row indices in screening order, retraining whenever the decisions have grown by 5%."""
    decisions = {row: labels[row] for row in start_rows}
    yield from decisions
    while len(decisions) < len(labels):
        ranked_rows = sort_by_descending_score(ranker.train_model(decisions).scores).tolist()
        unread_rows = [row for row in ranked_rows if row not in decisions]
        for row in unread_rows[: max(1, len(decisions) // 20)]:
            decisions[row] = labels[row]
            yield row
