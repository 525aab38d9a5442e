"""The keys that runs store, written out so that no rename in Python can change them."""

import json

import pytest

from citesift.ml.imbalance.settings import load_settings
from citesift.ml.ranking.inputs import RankerInput
from citesift.stored_formats import StoredFormatError
from experiments.dataset_storage import build_labelled_table, get_ranker_inputs
from experiments.models import Dataset
from experiments.registry import STUDY_TYPES
from tests.experiments.runs import generate_labelled_records

IMBALANCE_SETTINGS = {
    "learners": ["knn"],
    "balancings": ["none"],
    "folds": 2,
    "candidates": 3,
    "term_share": 0.5,
    "trees": 7,
    "seed": 9,
}
OVERSAMPLING_SETTINGS = {
    "representations": ["bow"],
    "learners": ["knn"],
    "samplers": ["none"],
    "amounts": [75],
    "layers": 2,
    "units": 32,
    "seed": 9,
    "vectors": "",
}
SIMULATION_SETTINGS = {"starts": 1, "seed": 9}


def round_trip_json(value):
    return json.loads(json.dumps(value))


def run_first_unit(kind, settings):
    """Return the result of the first unit on a small review, and a summary of only that result."""
    study_type = STUDY_TYPES[kind]
    table = build_labelled_table(
        (record.id, record.label == "include", RankerInput.from_record(record))
        for record in generate_labelled_records()
    )
    unit = study_type.plan_cells(1, settings)[0].units[0]
    result = round_trip_json(study_type.run_unit(table, settings, unit))
    summary = study_type.summarise_run([Dataset(is_upload=True)], settings, [result])
    return result, round_trip_json(summary)


@pytest.mark.parametrize(
    ("kind", "settings", "expected_unit"),
    [
        (
            "imbalance",
            IMBALANCE_SETTINGS,
            {"review": 0, "learner": "knn", "balancing": "none", "fold": 0},
        ),
        (
            "oversampling",
            OVERSAMPLING_SETTINGS,
            {"representation": "bow", "sampler": "none", "k": 0, "learners": ["knn"]},
        ),
        ("simulation", SIMULATION_SETTINGS, {"review": 0, "start": 0}),
    ],
)
def test_the_units_in_a_jobs_arguments_keep_their_keys(kind, settings, expected_unit):
    unit = STUDY_TYPES[kind].plan_cells(1, settings)[0].units[0]
    assert round_trip_json(unit) == expected_unit


def test_an_imbalance_result_and_summary_keep_their_keys():
    result, summary = run_first_unit("imbalance", IMBALANCE_SETTINGS)
    assert result.keys() == {
        *("review", "learner", "balancing", "fold", "error", "versions", "matrix"),
        *("candidates", "auc", "balanced_accuracy", "note", "seconds"),
    }
    assert summary["settings"] == IMBALANCE_SETTINGS


def test_a_simulation_result_and_summary_keep_their_keys():
    result, summary = run_first_unit("simulation", SIMULATION_SETTINGS)
    score = result["orders"]["ranked"]
    assert result.keys() == {"review", "start", "records", "includes", "orders"}
    assert score.keys() == {"loss", "read_to_95", "work_saved", "stops", "curve"}
    assert score["stops"]["hypergeometric"].keys() == {"read", "recall"}
    assert summary["settings"] == SIMULATION_SETTINGS


def test_a_data_set_file_keeps_its_columns_in_order():
    table = build_labelled_table([("r1", True, RankerInput("T", "A", "Au", "J", "K", "P"))])
    assert list(table.items()) == [
        ("id", ["r1"]),
        ("label", [1]),
        ("title", ["T"]),
        ("abstract", ["A"]),
        ("authors", ["Au"]),
        ("journal", ["J"]),
        ("keywords", ["K"]),
        ("publication_types", ["P"]),
    ]


def test_a_data_set_file_without_an_optional_column_is_read():
    table = {"id": ["r1"], "label": [1], "title": ["T"], "abstract": ["A"]}
    assert get_ranker_inputs(table) == [RankerInput("T", "A")]


def test_stored_settings_without_a_number_take_its_default():
    assert load_settings({"learners": ["knn"], "balancings": []}).trees == 500


def test_stored_settings_without_their_learners_are_refused():
    with pytest.raises(StoredFormatError, match="lacks “learners”"):
        load_settings({"balancings": []})
