import csv
import gzip
import json

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from citesift.ml.classifiers import svm
from citesift.ml.imbalance.settings import BALANCINGS, ImbalanceSettings, ImbalanceUnit, list_units
from citesift.ml.imbalance.study import compute_roc_auc, run_unit, split_review
from citesift.ml.imbalance.summary import summarise_results
from citesift.ml.imbalance.transfer import rank_with_strategy
from citesift.ml.registry import LEARNERS, StudyError
from tests.citesift.ml.synthetic_reviews import generate_review, run_study
from tests.shared_data import DATA, needs_data

FAST_SETTINGS = {"folds": 3, "candidates": 2, "trees": 30, "term_share": 0.1}


def test_every_learner_finds_the_topic_under_every_balancing():
    settings = ImbalanceSettings(balancings=tuple(BALANCINGS), **FAST_SETTINGS)
    results = json.loads(json.dumps(run_study([generate_review(signal=0.5)], settings)))
    cells = summarise_results(["Statins"], settings, results)["cells"]
    (unsupported,) = (cell for cell in cells if cell["status"] != "done")
    assert unsupported["learner"] == "knn"
    assert unsupported["balancing"] == "weights"
    assert min(cell["auc"]["mean"] for cell in cells if "auc" in cell) > 0.85


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("balancing", ["ros-50:50", "smote-50:50"])
def test_shuffled_labels_score_at_chance_under_oversampling(learner, balancing):
    texts, labels = generate_review(60, 240, signal=0.5)
    labels = np.random.default_rng(0).permutation(labels).tolist()
    settings = ImbalanceSettings(**FAST_SETTINGS)
    results = [
        run_unit(texts, labels, settings, ImbalanceUnit(0, learner, balancing, n)) for n in range(3)
    ]
    assert np.mean([result["auc"] for result in results], axis=0) == pytest.approx(
        [0.5, 0.5], abs=0.12
    )


def test_held_out_texts_change_nothing_that_is_trained_on():
    texts, labels = generate_review()
    settings = ImbalanceSettings(**FAST_SETTINGS)
    _, held_out = next(StratifiedKFold(3, shuffle=True, random_state=0).split(texts, labels))
    changed = ["aardvark word7 word7" if n in held_out else text for n, text in enumerate(texts)]
    before = split_review(tuple(texts), tuple(labels), settings)[0]
    after = split_review(tuple(changed), tuple(labels), settings)[0]
    assert np.array_equal(before.features.toarray(), after.features.toarray())
    assert not np.array_equal(before.held_out.toarray(), after.held_out.toarray())


def test_the_order_of_units_changes_no_number():
    reviews = [generate_review(seed=1), generate_review(seed=2)]
    settings = ImbalanceSettings(**FAST_SETTINGS)
    units = [unit for unit in list_units(2, settings) if unit.balancing == "ros-35:65"]
    order = np.random.default_rng(0).permutation(len(units))

    def compute_result(unit):
        return run_unit(*reviews[unit.review], settings, unit) | {"seconds": 0}

    assert {unit: compute_result(unit) for unit in units} == {
        units[n]: compute_result(units[n]) for n in order
    }


def test_another_seed_gives_other_numbers():
    review, unit = generate_review(), ImbalanceUnit(0, "rf", "none", 0)
    first, second = (
        run_unit(*review, ImbalanceSettings(seed=seed, **FAST_SETTINGS), unit) for seed in (0, 1)
    )
    assert first["auc"] != second["auc"]


@needs_data
def test_folds_draws_and_features_are_those_of_the_stock_pipeline():
    with gzip.open(DATA / "reviews" / "Cohen_2006_NSAIDS.csv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    review = (
        [f"{row['title']} {row['abstract']}" for row in rows],
        [int(row["label"]) for row in rows],
    )
    settings = ImbalanceSettings(learners=("svm", "knn"), balancings=("rus-50:50", "ros-35:65"))
    cells = summarise_results(["NSAIDS"], settings, run_study([review], settings))["cells"]
    # As printed by plain_grid.py, the baseline of benchmarks/imbalance.py.
    assert [cell["auc"]["mean"] for cell in cells] == pytest.approx(
        [0.9134, 0.8998, 0.9189, 0.9321, 0.8500, 0.9209], abs=0.001
    )
    assert [cell["balanced_accuracy"]["mean"] for cell in cells] == pytest.approx(
        [0.7827, 0.8081, 0.8242, 0.7460, 0.6138, 0.7290], abs=0.001
    )


def test_both_metrics_agree_with_scikit_learn_when_scores_tie():
    random = np.random.default_rng(0)
    scores, labels = random.integers(0, 5, (1, 50)), (random.random(50) < 0.3).astype(int)
    assert compute_roc_auc(scores, labels) == pytest.approx([roc_auc_score(labels, scores[0])])
    expected = balanced_accuracy_score(labels, scores[0] > 2)
    assert compute_roc_auc(scores > 2, labels) == pytest.approx([expected])


def test_a_failed_cell_gives_its_reason_and_the_rest_are_pooled(monkeypatch):
    def raise_memory_error(features):
        raise MemoryError("Unable to allocate 3 GiB")

    monkeypatch.setattr(svm, "compute_gram_matrix", raise_memory_error)
    settings = ImbalanceSettings(
        learners=("svm", "knn"), balancings=("rus-50:50",), **FAST_SETTINGS
    )
    summary = summarise_results(["Statins"], settings, run_study([generate_review()], settings))
    assert [cell["status"] for cell in summary["cells"]] == ["failed"] * 2 + ["done"] * 2
    assert summary["cells"][0]["note"] == "MemoryError: Unable to allocate 3 GiB"
    assert {plot["learner"] for plot in summary["pooled"]} == {"knn"}
    assert "Failed cells are left out: 2 of 4." in summary["conclusion"]["auc"]


@pytest.mark.parametrize(
    ("review", "reason"),
    [(([" "] * 10, [0, 1] * 5), "hold no words"), (generate_review(2, 20), "2 included records")],
)
def test_an_unusable_review_fails_with_a_plain_reason(review, reason):
    result = run_unit(*review, ImbalanceSettings(), ImbalanceUnit(0, "svm", "none", 0))
    assert reason in result["error"]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_strategy_trained_on_one_review_ranks_anothers_includes_first(learner):
    unlabelled, true_labels = generate_review(5, 40, signal=0.5, seed=9)
    ranking = rank_with_strategy(
        *generate_review(signal=0.5),
        [*unlabelled, ""],
        ImbalanceSettings(**FAST_SETTINGS),
        learner=learner,
    )
    positions, scores = zip(*ranking, strict=True)
    assert sorted(positions) == list(range(46))
    assert list(scores) == sorted(scores, reverse=True)
    assert sum([*true_labels, 0][position] for position in positions[:8]) == 5


def test_ranking_refuses_a_review_with_too_few_includes():
    with pytest.raises(StudyError, match="1 included record"):
        rank_with_strategy(*generate_review(1, 20), ["statins"], ImbalanceSettings())
