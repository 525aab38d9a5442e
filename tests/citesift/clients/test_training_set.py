from collections import Counter
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from scipy import stats

from citesift.bibliography.record import Record
from citesift.clients.errors import (
    IncompleteResultError,
    InvalidRequestError,
    ServiceUnavailableError,
)
from citesift.clients.queries import TRIAL_FILTER
from citesift.clients.training_set import (
    TrainingSetConfig,
    draw_negatives,
    exclude_positives,
    find_missed_pmids,
)
from tests.fakes.pubmed import FakePubMed
from tests.fakes.server import FakeResponse


def create_positives(pmids):
    return [Record(pmid=str(pmid)) for pmid in pmids]


def generate_trial_pmids(count):
    """Return `count` PMIDs that grow denser towards the present, as real ones do."""
    return (40_000_000 * np.sqrt(np.arange(1, count + 1) / count)).astype(int)


@pytest.fixture
def pubmed():
    terms = {TRIAL_FILTER: range(1, 61), "gout": range(1, 11), "urate": range(11, 21)}
    with FakePubMed({**terms, "review[pt]": [15, 500, 40_000_000]}) as server:
        yield server


def test_a_million_candidates_give_a_uniform_sample_without_being_listed():
    trial_pmids = generate_trial_pmids(1_000_100)
    with FakePubMed({TRIAL_FILTER: trial_pmids, "gout": trial_pmids[:100]}) as pubmed:
        sample = draw_negatives(
            pubmed.create_client(), TrainingSetConfig("gout"), create_positives(trial_pmids[:40])
        )
    assert sample.candidate_count == 1_000_000
    assert len(set(sample.pmids)) == 800
    assert pubmed.ids_listed < 120_000
    assert len(pubmed.requests) < 800
    indices = np.searchsorted(trial_pmids[100:], sorted(map(int, sample.pmids)))
    assert set(trial_pmids[100:][indices]) == set(map(int, sample.pmids))
    assert stats.kstest(indices / 1_000_000, "uniform").pvalue > 0.01
    # Independent draws leave exponential gaps; a sample of clusters would not.
    assert stats.kstest(np.diff(indices), "expon", args=(0, 1_000_000 / 800)).pvalue > 0.01


def test_every_candidate_is_equally_likely_and_no_positive_is_drawn(pubmed):
    draw_counts = Counter()
    for seed in range(80):
        config = TrainingSetConfig("gout OR urate", ratio=4, seed=seed)
        sample = draw_negatives(pubmed.create_client(), config, create_positives([1, 21, 60]))
        assert len(set(sample.pmids)) == 12
        draw_counts.update(map(int, sample.pmids))
    assert set(draw_counts) == set(range(22, 60))
    assert stats.chisquare(list(draw_counts.values())).pvalue > 0.01


def test_the_seed_decides_the_sample(pubmed):
    first_pmids, same_seed_pmids, other_seed_pmids = (
        draw_negatives(
            pubmed.create_client(), TrainingSetConfig("gout", seed=seed), create_positives([1])
        ).pmids
        for seed in (1, 1, 2)
    )
    assert first_pmids == same_seed_pmids != other_seed_pmids


def test_the_filter_and_end_date_shape_the_exact_query(pubmed):
    assert TrainingSetConfig("a OR b").negative_query == '"Clinical Trial"[pt] NOT (a OR b)'
    config = TrainingSetConfig(
        "gout OR urate", pool_filter="review[pt]", end_date=date(2015, 6, 30)
    )
    sample = draw_negatives(pubmed.create_client(), config, create_positives([1]))
    assert sample.query == "(review[pt]) NOT (gout OR urate) AND 1700/01/01:2015/06/30[dp]"
    assert sample.pmids == ["500"]
    assert sample.target_count == 20


@pytest.mark.parametrize(
    ("config", "included", "expected_message"),
    [
        (TrainingSetConfig("fleegle"), [1], "search finds nothing"),
        (TrainingSetConfig("gout", pool_filter="fleegle"), [1], "filter finds nothing"),
        (TrainingSetConfig("gout", pool_filter="gout"), [1], "Widen the filter"),
        (TrainingSetConfig("gout", ratio=0), [1], "ratio of 0"),
        (TrainingSetConfig("gout", ratio=10**6), [1], "1,000,000 negatives"),
        (TrainingSetConfig("gout"), [], "no included study"),
    ],
)
def test_a_config_that_cannot_work_says_why(pubmed, config, included, expected_message):
    with pytest.raises(InvalidRequestError, match=expected_message):
        draw_negatives(pubmed.create_client(), config, create_positives(included))


def test_a_sample_that_pubmed_cuts_short_is_an_error(pubmed):
    pubmed.inject_fault(
        FakeResponse("<eSearchResult><Count>50</Count></eSearchResult>"), after=3, times=3
    )
    with pytest.raises(IncompleteResultError):
        draw_negatives(pubmed.create_client(), TrainingSetConfig("gout"), create_positives([1]))


def test_an_interrupted_draw_resumes_to_the_same_sample():
    with FakePubMed({TRIAL_FILTER: generate_trial_pmids(80_000), "gout": [5, 6]}) as pubmed:
        arguments = (pubmed.create_client(), TrainingSetConfig("gout"), create_positives([5, 6]))
        expected_sample, saved_states = draw_negatives(*arguments), []
        request_count = len(pubmed.requests)
        pubmed.inject_fault("500", after=request_count - 5, times=3)
        with pytest.raises(ServiceUnavailableError):
            draw_negatives(*arguments, save_state=saved_states.append)
        pubmed.requests.clear()
        assert draw_negatives(*arguments, state=saved_states[-1]) == expected_sample
        assert len(pubmed.requests) < request_count / 2


def test_included_studies_that_the_search_misses_are_named(pubmed):
    assert find_missed_pmids(pubmed.create_client(), "gout OR urate", ["3", "40", "15"]) == ["40"]
    assert find_missed_pmids(pubmed.create_client(), "fleegle", ["3"]) == ["3"]


def test_a_positive_without_a_pmid_is_kept_out_of_the_negatives():
    study = Record(title="Cherry juice against recurrent gout flares in older adults", year=2020)
    unrelated_study = Record(title="Inhaled steroids in children", pmid="8")
    assert exclude_positives([replace(study, pmid="7"), unrelated_study], [study]) == [
        unrelated_study
    ]
