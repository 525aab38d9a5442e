import json

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support
from sklearn.svm import SVC

from citesift.ml.oversampling import classical, settings
from citesift.ml.oversampling.dataset import split_texts
from citesift.ml.oversampling.downloads import CSV_TABLES
from citesift.ml.oversampling.scores import (
    compute_averages,
    compute_class_scores,
    draw_bootstrap_weights,
)
from citesift.ml.oversampling.settings import OversamplingSettings, OversamplingUnit, list_units
from citesift.ml.oversampling.study import prepare_task, run_unit
from citesift.ml.oversampling.summary import summarise_results
from citesift.ml.oversampling.words import extract_terms
from citesift_site.assets import ASSETS_DIR
from experiments.reports.oversampling import render_report
from tests.citesift.ml.oversampling.synthetic_texts import (
    generate_dataset,
    generate_texts,
    run_study,
)

FAST_SETTINGS = OversamplingSettings(
    ["tfidf"], ["knn", "svm"], ["ros", "borderline", "adasyn"], [100]
)


def read_table_rows(summary, name):
    columns, values = CSV_TABLES[name](summary)
    return [dict(zip(columns, row, strict=True)) for row in values]


def test_word_forms_meet_and_stop_words_go_but_negations_stay():
    assert extract_terms("The trials were not Randomised") == ["trial", "not", "randomis"]
    assert extract_terms("Она не родила́сь в новых сёлах, а люди шли") == extract_terms(
        "не родиться новый село человек идти"
    )
    assert extract_terms("моими своими") == ["свой"]


@pytest.mark.parametrize("limit", [10**8, 10_000, 10])
@pytest.mark.parametrize("sampler", ["ros", "smote"])
def test_the_svm_predicts_as_a_plain_one_whole_in_pairs_or_unprepared(sampler, limit, monkeypatch):
    monkeypatch.setattr(classical, "MAX_KERNEL_VALUES", limit)
    unit = OversamplingUnit("bow", sampler, 100, ())
    task, _ = prepare_task(generate_dataset(signal=0.15), OversamplingSettings(), unit, None)
    features, labels = (
        task.training.features[task.row_indices],
        task.training.labels[task.row_indices],
    )
    models = [SVC(C=cost, gamma=0.001).fit(features, labels) for cost in classical.COSTS]
    true_labels = task.validation_labels
    best = max(
        models,
        key=lambda model: f1_score(true_labels, model.predict(task.validation), average="macro"),
    )
    outcome = classical.run_svm(task)
    assert outcome.parameters == {"C": best.C}
    assert (outcome.predictions == best.predict(task.test)).all()


def test_texts_with_no_known_word_do_not_capture_the_neighbours():
    texts, classes = generate_texts(signal=0.3)
    in_test = [n % 5 == 0 for n in range(len(texts))] + [False] * 8 + [True]
    dataset = split_texts(texts + ["", "of the", "?"] * 3, classes + ["children"] * 9, in_test, 0)
    summary = run_study(dataset, OversamplingSettings(["tfidf"], ["knn"], []))
    assert summary["cells"][0]["accuracy"] > 0.75
    assert summary["representations"]["tfidf"]["empty_fitting"] >= 5
    assert summary["representations"]["tfidf"]["empty_test"] == 1
    assert sum(count for *_, count in summary["cells"][0]["confusion"]) == sum(in_test)


def test_a_sampler_with_no_border_to_work_on_completes_and_says_so():
    summary = run_study(generate_dataset(sizes={"large": 60, "small": 30}, signal=1), FAST_SETTINGS)
    for cell in read_table_rows(summary, "cells.csv"):
        assert cell["status"] == "done"
        assert cell["f1"] == 1
        if cell["sampler"] in ("borderline", "adasyn"):
            assert cell["wanted"] == 21
            assert cell["generated"] == 0
            assert "added no rows to “small”" in cell["note"]


def test_texts_of_only_stop_words_fail_with_the_reason():
    summary = run_study(split_texts(["the", "of"] * 9, ["a", "b"] * 9, None, 0), FAST_SETTINGS)
    assert {cell["status"] for cell in summary["cells"]} == {"failed"}
    assert "no words but stop words" in render_report(summary, ASSETS_DIR)


def test_without_the_extra_its_cells_name_the_command_and_the_rest_run(monkeypatch):
    monkeypatch.setattr(settings, "has_neural_extra", lambda: False)
    assert settings.filter_available(settings.LEARNERS) == ("knn", "svm")
    baseline, vectors = run_study(
        generate_dataset(), OversamplingSettings(["bow", "word2vec"], ["knn"], [])
    )["cells"]
    assert baseline["status"] == "done"
    assert 'pip install ".[neural]"' in vectors["note"]


def test_scores_agree_with_scikit_learn():
    dataset = generate_dataset(signal=0.12)
    result = run_unit(dataset, FAST_SETTINGS, list_units(FAST_SETTINGS)[0], None)
    label_pair = dataset.test.labels, result["cells"]["knn"]["predictions"]
    summary = summarise_results(dataset, FAST_SETTINGS, [result])
    expected = np.array(precision_recall_fscore_support(*label_pair, zero_division=0)[:3])
    names, cell = ("precision", "recall", "f1"), summary["cells"][0]
    assert cell["accuracy"] == accuracy_score(*label_pair) < 1
    assert [cell[name] for name in names] == pytest.approx(expected.mean(axis=1))
    by_class = read_table_rows(summary, "class-scores.csv")[:3]
    assert np.allclose([[row[name] for row in by_class] for name in names], expected)


def test_a_bootstrap_sample_scores_as_its_texts_would():
    true_labels, predictions = np.random.default_rng(0).integers(3, size=(2, 50))
    weights = draw_bootstrap_weights(50, 0)
    sample_indices = np.repeat(np.arange(50), weights[:, 7].astype(int))
    score = compute_averages(compute_class_scores(true_labels, predictions, weights, 3))["f1"][7]
    assert len(sample_indices) == 50 > len(set(sample_indices))
    assert score == pytest.approx(
        f1_score(true_labels[sample_indices], predictions[sample_indices], average="macro")
    )


@pytest.mark.parametrize(("corrected", "verdict"), [(1, "no clear difference"), (30, "helped")])
def test_a_gain_is_a_finding_only_past_the_noise(corrected, verdict):
    dataset = generate_dataset(sizes={"a": 250, "b": 200})
    settings = OversamplingSettings(["bow"], ["knn"], ["ros"], [100])
    baseline, oversampled = (
        run_unit(dataset, settings, unit, None) for unit in list_units(settings)
    )
    baseline["cells"]["knn"]["predictions"] = [0] * 90
    oversampled["cells"]["knn"]["predictions"] = [0] * (90 - corrected) + [1] * corrected
    summary = summarise_results(dataset, settings, [oversampled, baseline])
    gain, fraction = summary["cells"][1]["gain"]["accuracy"], corrected / 90
    assert gain["delta"] == pytest.approx(fraction)
    width = 2 * 1.96 * (fraction * (1 - fraction) / 90) ** 0.5
    assert gain["high"] - gain["low"] == pytest.approx(width, abs=0.02)
    assert verdict in summary["conclusion"][2]


@pytest.mark.parametrize("finished", [0, 1, 4])
def test_any_part_of_a_run_can_be_stored_and_shown(finished):
    dataset = generate_dataset()
    results = [
        run_unit(dataset, FAST_SETTINGS, unit, None)
        for unit in list_units(FAST_SETTINGS)[::-1][:finished]
    ]
    stored = json.dumps(
        summarise_results(dataset, FAST_SETTINGS, results), allow_nan=False, sort_keys=True
    )
    summary = json.loads(stored)
    statuses = [cell["status"] for cell in read_table_rows(summary, "cells.csv")]
    assert statuses.count("done") == 2 * finished
    assert len(read_table_rows(summary, "gains.csv")) == (24 if finished == 4 else 0)
    assert render_report(summary, ASSETS_DIR).count("<div id=") == 8


@pytest.mark.parametrize("classes", [2, 25])
def test_class_names_stay_text_in_the_report(classes):
    sizes = {"<img src=x>": 9, "</script>": 8} | {f"c{n}x": 6 for n in range(classes - 2)}
    summary = run_study(generate_dataset(sizes=sizes), FAST_SETTINGS)
    report = render_report(summary, ASSETS_DIR)
    body = report[report.index("<main>") : report.index("</main>")]
    assert "<img" not in body
    assert body.count("<script") == body.count("</script>")
    assert body.count('aria-label="Confusion matrix"') == 8
