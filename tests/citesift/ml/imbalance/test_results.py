"""From unit results with known scores to the summary, its conclusion and its CSV tables."""

import pytest

from citesift.ml.imbalance.downloads import CSV_TABLES
from citesift.ml.imbalance.summary import summarise_results
from tests.citesift.ml.imbalance.synthetic_results import SMALL_SETTINGS, make_results, make_summary


def read_table_rows(summary, name):
    columns, rows = CSV_TABLES[name](summary)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def test_each_metric_has_its_own_winner_and_the_sample_standard_deviation():
    cell = read_table_rows(make_summary(0.1), "cells.csv")[1]
    assert cell["review"] == "A"
    assert cell["balancing"] == "ros-50:50"
    assert cell["seconds"] == 3
    assert cell["auc"] == 0.9
    assert cell["auc_sd"] == 0.01
    assert cell["auc_parameters"] == "C = 1"
    assert cell["balanced_accuracy"] == 0.7
    assert cell["balanced_accuracy_parameters"] == "C = 8"


def test_an_effects_variance_is_both_cells_variances_over_the_folds():
    summary, margin = make_summary(0.1), 1.959964 * (2 * 0.01**2 / 3) ** 0.5
    effect = read_table_rows(summary, "effects.csv")[0]
    pooled = read_table_rows(summary, "pooled.csv")[0]
    assert [effect["delta"], effect["low"]] == pytest.approx([0.1, 0.1 - margin])
    assert [pooled["delta"], pooled["high"]] == pytest.approx([0.1, 0.1 + margin / 2**0.5])


@pytest.mark.parametrize(
    ("gain", "spread", "verdict", "finding"),
    [
        (
            0.1,
            0.01,
            "Balancing raised ROC AUC in 1 of 1",
            "better with Oversampling 50:50 (+0.100)",
        ),
        (-0.1, 0.01, "No strategy is shown to be better", "worse with Oversampling 50:50 (−0.100)"),
        (0.005, 0.01, "No strategy is shown to be better", "no clear change"),
        (0.1, 0, "No strategy is shown to be better", "no interval to judge by"),
    ],
)
def test_the_conclusion_follows_the_pooled_intervals(gain, spread, verdict, finding):
    overall, *details = make_summary(gain, spread=spread)["conclusion"]["auc"]
    assert overall.startswith(verdict)
    assert finding in " ".join(details)


def test_the_conclusion_warns_when_random_effects_would_overturn_it():
    second = [result | {"review": 1} for result in make_results(-0.05, review_count=1)]
    summary = summarise_results("AB", SMALL_SETTINGS, make_results(0.15, review_count=1) + second)
    assert any(line.startswith("Reviews disagree") for line in summary["conclusion"]["auc"])


@pytest.mark.parametrize(
    ("result_count", "finished_cells"), [(0, 0), (2, 0), (3, 1), (7, 2), (11, 3)]
)
def test_a_partial_run_is_summarised_in_any_order(result_count, finished_cells):
    results = make_results(0.1)[:result_count]
    summary = summarise_results("AB", SMALL_SETTINGS, results)
    assert summary == summarise_results("AB", SMALL_SETTINGS, results[::-1] + results)
    assert [cell["status"] for cell in summary["cells"]].count("done") == finished_cells
    assert ("not complete" in " ".join(summary["conclusion"]["auc"])) == (finished_cells >= 2)
    assert len(read_table_rows(summary, "reviews.csv")) == 2
