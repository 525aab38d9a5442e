import json

import pytest

from citesift.ml.pretrained import (
    SHIPPED_PARAMETERS_PATH,
    Hyperparameters,
    PretrainedParameters,
    read_pretrained_parameters,
)

STORED_SETTINGS = {
    "regularisation": 1,
    "include_weight": 2,
    "pool_weight": 3,
    "intercept_scaling": 4,
    "prior_blend": 5,
    "prior": 0.6,
    "words": 0.7,
    "fragments": 0.8,
    "topics": 0.9,
}
STORED_FILE = {"settings": STORED_SETTINGS, "discount": 10, "prior": {"trial": -1.5}}


def read_stored_value(directory, value):
    path = directory / "weights.json"
    path.write_text(json.dumps(value))
    return read_pretrained_parameters(path)


def test_each_stored_key_is_read_into_its_field(tmp_path):
    expected = Hyperparameters(
        regularisation=1,
        include_weight=2,
        pool_weight=3,
        intercept_scaling=4,
        prior_blend=5,
        prior_squared_norm=0.6,
        word_squared_norm=0.7,
        fragment_squared_norm=0.8,
        topic_squared_norm=0.9,
    )
    actual = read_stored_value(tmp_path, STORED_FILE)
    assert actual == PretrainedParameters(expected, discount=10, prior={"trial": -1.5})


def test_writing_the_shipped_parameters_reproduces_their_file(tmp_path):
    path = tmp_path / "weights.json"
    read_pretrained_parameters().write_file(path)
    assert path.read_text("utf-8") == SHIPPED_PARAMETERS_PATH.read_text("utf-8")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([], "the file is not a JSON object"),
        ({"settings": STORED_SETTINGS, "prior": {}}, "the file lacks “discount”"),
        (STORED_FILE | {"settings": {}}, "the “settings” object lacks “regularisation”"),
        (STORED_FILE | {"discount": None}, "“discount” of the file has the wrong type"),
        (STORED_FILE | {"prior": {"trial": []}}, "“trial” in “prior” is not a number"),
    ],
)
def test_an_invalid_file_is_rejected_with_the_key_that_is_wrong(tmp_path, value, message):
    with pytest.raises(ValueError, match=message):
        read_stored_value(tmp_path, value)
