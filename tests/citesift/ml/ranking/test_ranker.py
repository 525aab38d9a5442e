import csv
import gzip
import struct
from dataclasses import replace
from zlib import crc32

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from citesift.ml.pretrained import read_pretrained_parameters
from citesift.ml.ranking.explanation import ScoreExplanation, explain_score
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.ranking.ranker import (
    build_pool_features,
    build_ranker,
    create_ranker,
    sort_by_descending_score,
)
from citesift.ml.ranking.simulation import simulate_screening
from citesift.ml.ranking.svm import fit_svm
from citesift.ml.simulation.scoring import score_order
from screening.reviews.synthetic_records import generate_records
from tests.shared_data import DATA, needs_data

RECORDS = generate_records(200)
INPUTS = [RankerInput.from_record(record) for record in RECORDS]
LABELS = [record.label == "include" for record in RECORDS]
START_ROWS = [LABELS.index(True), LABELS.index(False)]


def rank_titles(titles, decisions, **description):
    ranker = build_ranker(map(RankerInput, titles), **description)
    return list(sort_by_descending_score(ranker.train_model(decisions).scores))


@pytest.mark.parametrize("row_count", [30, 300, 5000])
@pytest.mark.parametrize("is_warm", [False, True])
def test_the_svm_finds_scikit_learns_weights(row_count, is_warm):
    generator = np.random.default_rng(0)
    matrix = sparse.random(2 * row_count, 80, density=0.1, format="csr", dtype="f", rng=generator)
    rows, costs = np.arange(row_count) * 2, generator.uniform(0.05, 2, row_count)
    signs = np.where(matrix[rows] @ generator.normal(size=80) > 1, 1, -1)
    reference_model = LinearSVC(intercept_scaling=1.5, tol=1e-8)
    reference_model.fit(matrix[rows], signs, sample_weight=costs)
    start = (generator.uniform(0, 1, row_count), 3.0) if is_warm else ()
    solution = fit_svm(matrix, rows, signs, costs, 1.5, *start)
    expected = reference_model.coef_[0]
    np.testing.assert_allclose(solution.weights, expected, atol=0.02 * max(1, expected.std()))


def test_a_warm_start_forgets_changed_and_withdrawn_decisions():
    ranker, signs = build_ranker(INPUTS), np.where(LABELS, 1, -1) * (np.arange(200) < 120)
    earlier_signs = np.where(np.arange(200) % 7, np.where(LABELS, 1, -1), 1)
    start = ranker.train_on_signs(earlier_signs).warm_start
    expected = ranker.train_on_signs(signs).scores
    actual = ranker.train_on_signs(signs, start).scores
    np.testing.assert_allclose(actual, expected, atol=0.05 * expected.std())


def test_before_an_include_the_description_sets_the_order():
    titles = ["statins in rats", "exercise and falls in rats", "exercise and falls in women"]
    assert rank_titles(
        titles, {}, inclusion_text="Does exercise prevent falls?", exclusion_text="rats"
    ) == [2, 1, 0]


def test_a_single_include_ranks_similar_records_first():
    titles = ["tai chi for falls", "statin therapy", "falls after tai chi"]
    assert rank_titles(titles, {0: True}) == [0, 2, 1]


@pytest.mark.parametrize("titles", [[], ["", ""], ["?", "x"], ["same", "same", "same"]])
def test_indistinguishable_records_keep_their_order(titles):
    assert rank_titles(titles, {0: True, 1: False} if titles else {}) == list(range(len(titles)))


@pytest.mark.parametrize("field", ["authors", "journal", "keywords", "publication_types"])
def test_a_tag_shared_with_an_include_counts(field):
    records = [RankerInput("falls")._replace(**{field: tag}) for tag in ("a", "b", "b", "a")]
    scores = build_ranker(records).train_model({0: True, 1: False}).scores
    assert scores[3] > scores[2]


def test_the_prior_orders_records_that_the_decisions_say_nothing_about():
    features = build_pool_features([*INPUTS, *map(RankerInput, ["aaa", "bbb", "aaa", "bbb"])])
    for weight in (1, -1):
        parameters = replace(read_pretrained_parameters(), prior={"aaa": weight, "bbb": -weight})
        scores = (
            create_ranker(features, parameters).train_model(dict(enumerate(LABELS[:40]))).scores
        )
        assert np.sign(scores[200] - scores[201]) == weight


def test_a_missing_abstract_does_not_lower_the_median_score():
    abstract_mask = np.arange(200) % 5 == 0
    results = "We randomised 120 patients, and 35% of them were significantly better (p=0.01). "
    records = [
        record._replace(abstract="" if lacks_abstract else record.abstract + results)
        for record, lacks_abstract in zip(INPUTS, abstract_mask, strict=True)
    ]
    scores = build_ranker(records).train_model(dict(enumerate(LABELS[:40]))).scores
    assert np.median(scores[abstract_mask]) == pytest.approx(
        np.median(scores[~abstract_mask]), abs=1e-5
    )


def test_scores_do_not_depend_on_position():
    shuffled = np.random.default_rng(0).permutation(200).tolist()
    scores = build_ranker(INPUTS).train_model(dict(enumerate(LABELS[:50]))).scores
    decisions = {index: LABELS[row] for index, row in enumerate(shuffled) if row < 50}
    shuffled_scores = build_ranker(INPUTS[row] for row in shuffled).train_model(decisions).scores
    np.testing.assert_allclose(shuffled_scores, scores[shuffled], atol=1e-4)


def test_simulation_finds_the_includes_early_without_using_unread_labels():
    order = simulate_screening(INPUTS, LABELS, START_ROWS)
    assert order[:2] == START_ROWS
    assert sorted(order) == list(range(200))
    assert sum(LABELS[row] for row in order[:50]) == sum(LABELS)

    flipped_labels = [label != (row in order[60:]) for row, label in enumerate(LABELS)]
    assert simulate_screening(INPUTS, flipped_labels, START_ROWS)[:61] == order[:61]


@pytest.fixture(scope="module")
def adhd():
    with gzip.open(DATA / "reviews/Cohen_2006_ADHD.csv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    records = [RankerInput(row["title"], row["abstract"], row["authors"]) for row in rows]
    return records, [row["label"] == "1" for row in rows]


@needs_data
def test_a_real_review_is_ranked_better_than_by_asreview(adhd):
    records, labels = adhd
    order = simulate_screening(records, labels, [labels.index(True), labels.index(False)])
    assert score_order([labels[row] for row in order]).loss < 0.055  # its best start has 0.061


@needs_data
def test_removing_the_explained_words_moves_the_score_in_the_opposite_direction(adhd):
    records, labels = adhd
    decisions, explained_rows = dict(enumerate(labels[:400])), range(400, 430)
    ranker = build_ranker(records)
    weights = ranker.pack_word_weights(ranker.train_model(decisions))

    def remove_words(record, words):
        remaining_words = [
            word for word in record.abstract.split() if word.lower().strip(".,;:()") not in words
        ]
        return record._replace(abstract=" ".join(remaining_words))

    explanations = [(records[row], explain_score(records[row], weights)) for row in explained_rows]
    edited_records = [
        remove_words(record, words)
        for record, explanation in explanations
        for words in (explanation.raising, explanation.lowering)
    ]
    scores = build_ranker(records + edited_records).train_model(decisions).scores[len(records) :]
    has_abstract = [bool(record.abstract) for record, _ in explanations]
    assert (scores[0::2] < scores[1::2])[has_abstract].all()
    assert not {"the", "that", "were"} & {
        word
        for _, explanation in explanations
        for word in explanation.raising + explanation.lowering
    }


@pytest.mark.parametrize("record", [RankerInput(""), RankerInput("x"), INPUTS[0]])
def test_without_weights_no_word_is_named(record):
    assert explain_score(record, b"") == ScoreExplanation([], [])


def test_stored_word_weights_keep_their_binary_format():
    # An entry is the block code (0 for words), the CRC-32 of the stem, and the weight.
    packed_weights = struct.pack("<BQfBQf", 0, crc32(b"fall"), 1.5, 0, crc32(b"rat"), -0.5)
    explanation = explain_score(RankerInput("Falls in rats"), packed_weights)
    assert explanation == ScoreExplanation(["falls"], ["rats"])
