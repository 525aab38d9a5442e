"""Compares the loss of warm-started training, as on the site, with that of training from zero.

python -m benchmarks.warm_start_loss
"""

from collections.abc import Mapping
from statistics import geometric_mean

from benchmarks.labelled_reviews import SHARED, LabelledReview, read_reviews, replay_until_found
from citesift.ml.ranking.ranker import Ranker, RankingModel, WarmStart, build_ranker
from citesift.ml.simulation.scoring import score_order


class WarmStartedRanker(Ranker):
    _start: WarmStart | None = None

    def train_model(self, decisions: Mapping[int, bool]) -> RankingModel:
        model = self.train_on_signs(self.build_signs(decisions), self._start)
        self._start = model.warm_start
        return model


def compute_loss(review: LabelledReview, ranker: Ranker) -> float:
    order = replay_until_found(ranker, review.included, review.starts[0], review.included)
    return score_order(review.included[order], rules={}).loss


def main() -> None:
    ratios = []
    for review in read_reviews(SHARED):
        ranker = build_ranker(review.records)
        warm_ranker = WarmStartedRanker(ranker.pool, ranker.hyperparameters)
        ratios.append(compute_loss(review, warm_ranker) / compute_loss(review, ranker))
    print(
        f"Loss ratio on {len(ratios)} reviews: geometric mean {geometric_mean(ratios):.3f}, "
        f"from {min(ratios):.3f} to {max(ratios):.3f}."
    )


if __name__ == "__main__":
    main()
