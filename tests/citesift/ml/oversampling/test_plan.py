import json
from collections import Counter

import pytest

from citesift.ml.oversampling import dataset as limits
from citesift.ml.oversampling.dataset import count_class_sizes, list_notices, split_texts
from citesift.ml.oversampling.settings import (
    SETTINGS_SCHEMA,
    OversamplingSettings,
    list_units,
    load_settings,
)
from citesift.ml.registry import StudyError


def split_classes(sizes, in_test=None, seed=0):
    classes = [name for name, size in sizes.items() for _ in range(size)]
    return split_texts([f"text {n}" for n in range(len(classes))], classes, in_test, seed)


def test_the_default_grid_has_the_papers_125_cells():
    cells = Counter(name for unit in list_units(OversamplingSettings()) for name in unit.learners)
    assert cells == {"knn": 39, "svm": 39, "fnn": 39, "lstm": 4, "blstm": 4}


def test_a_subset_keeps_no_oversampling_and_survives_json():
    settings = OversamplingSettings(["tfidf", "sequences"], ["svm", "lstm"], ["smote"], ["75"])
    assert [
        (unit.representation, unit.sampler, unit.k, unit.learners) for unit in list_units(settings)
    ] == [
        ("tfidf", "none", 0, ("svm",)),
        ("tfidf", "smote", 75, ("svm",)),
        ("sequences", "none", 0, ("lstm",)),
    ]
    assert load_settings(json.loads(json.dumps(SETTINGS_SCHEMA.dump_object(settings)))) == settings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learners": ["rf"]}, "no learner 'rf'"),
        ({"amounts": [60]}, "Choose from 50, 75, 100"),
        ({"layers": 3}, "from 1 to 2"),
        ({"learners": ["lstm"], "representations": ["bow"]}, "LSTMs read sequences"),
    ],
)
def test_wrong_settings_are_explained(options, message):
    with pytest.raises(StudyError, match=message):
        OversamplingSettings(**options)


def test_the_split_is_stratified_seeded_and_uses_each_text_once():
    dataset = split_classes({"rare": 25, "common": 100})
    assert count_class_sizes(dataset) == [
        {"name": "common", "fitting": 68, "validation": 12, "test": 20},
        {"name": "rare", "fitting": 17, "validation": 3, "test": 5},
    ]
    assert len({text for subset in dataset.subsets for text in subset.texts}) == 125
    assert (
        dataset
        == split_classes({"rare": 25, "common": 100})
        != split_classes({"rare": 25, "common": 100}, seed=1)
    )


def test_the_tables_own_split_is_kept():
    dataset = split_classes({"a": 10, "b": 10, "c": 3}, [n in (0, 1, 10) for n in range(23)])
    assert dataset.test.texts == ("text 0", "text 1", "text 10")
    assert list_notices(dataset) == ["With no test texts, and so not in the macro averages: “c”."]


def test_classes_too_small_to_split_are_named_and_left_out():
    dataset = split_classes({"a": 20, "one": 1, "two": 2, "three": 3})
    assert dataset.classes == ("a", "three")
    assert "left out: “one” (1), “two” (2)." in list_notices(dataset)[0]


def test_test_texts_seen_in_training_are_counted():
    dataset = split_texts(["x", "y"] * 10, ["a", "b"] * 10, None, 0)
    assert list_notices(dataset)[0].endswith("4 of 4.")


@pytest.mark.parametrize(
    ("sizes", "in_test", "message"),
    [
        ({"a": 20, "b": 2}, None, "only “a” is"),
        ({}, None, "none is"),
        ({"a": 3, "b": 3}, None, "4 training texts"),
        ({"a": 9, "b": 9}, [False] * 18, "No test text"),
        ({str(n): 5 for n in range(201)}, None, "201 classes"),
        ({"a": limits.MAX_TEXTS + 1}, None, "up to 50,000"),
        ({"big": 3_000} | {str(n): 5 for n in range(100)}, None, "largest class, “big”"),
    ],
)
def test_data_that_cannot_be_studied_are_refused(sizes, in_test, message):
    with pytest.raises(StudyError, match=message):
        split_classes(sizes, in_test)
