import json
import subprocess
import sys

import pytest

from citesift.ml.imbalance.settings import (
    SETTINGS_SCHEMA,
    ImbalanceSettings,
    find_review_problem,
    list_units,
    load_settings,
)
from citesift.ml.registry import StudyError


def test_the_papers_grid_is_twenty_cells_of_five_folds():
    assert len(set(list_units(2, ImbalanceSettings()))) == 2 * 20 * 5


def test_settings_survive_json_and_always_include_no_balancing():
    settings = ImbalanceSettings(
        learners=("rf", "svm", "rf"), balancings=("weights",), term_share=1
    )
    assert settings.learners == ("svm", "rf")
    assert settings.balancings == ("none", "weights")
    assert {load_settings(json.loads(json.dumps(SETTINGS_SCHEMA.dump_object(settings))))} == {
        settings
    }


@pytest.mark.parametrize(
    ("invalid_values", "message"),
    [
        ({"learners": ("tree",)}, "no learner 'tree'. Choose from svm"),
        ({"learners": ()}, "No learner is chosen"),
        ({"balancings": ("rus",)}, "no balancing 'rus'"),
        ({"folds": 1}, "folds to a whole number from 2 to 20, not 1"),
        ({"trees": 10**6}, "from 1 to 5,000"),
        ({"trees": 2.5}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"term_share": float("nan")}, "term share to a number"),
    ],
)
def test_a_wrong_setting_is_named(invalid_values, message):
    with pytest.raises(StudyError, match=message):
        ImbalanceSettings(**invalid_values)


def test_neighbours_get_no_units_for_class_weights():
    units = list_units(1, ImbalanceSettings(learners=("knn",), balancings=("weights",)))
    assert {unit.balancing for unit in units} == {"none"}


@pytest.mark.parametrize(
    ("positives", "negatives", "message"),
    [
        (
            3,
            90,
            "Statins has 3 included records, and 5 folds need at least 5. Leave it out, or use 3",
        ),
        (
            90,
            1,
            "Statins has 1 excluded record, and 5 folds need at least 5. Leave it out, or label",
        ),
        (90, 50_000, "Statins has 50,090 labelled records"),
    ],
)
def test_a_review_that_cannot_be_cross_validated_is_named(positives, negatives, message):
    assert find_review_problem("Statins", positives, negatives, 5).startswith(message)


def test_as_many_positives_as_folds_are_enough():
    assert find_review_problem("Statins", 5, 5, 5) == ""


def test_planning_and_presenting_load_no_numerical_library():
    modules = "citesift.ml.imbalance.settings, experiments.reports.imbalance"
    code = f"import sys, {modules}; print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=120
    )
    assert not {"numpy", "sklearn", "nltk", "numba", "statsmodels"} & set(process.stdout.split())
