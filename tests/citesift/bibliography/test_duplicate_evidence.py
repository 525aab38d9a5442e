"""One corrupt field must not prevent a merge, and related reports must still stay separate."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.corruptions import CORRUPTIONS, corrupt_clusters
from benchmarks.duplicates import measure_search, read_gold_standard
from citesift.bibliography.duplicates import find_duplicates
from tests.citesift.bibliography.test_duplicates import (
    ABSTRACT,
    OTHER_ABSTRACT,
    PAPER,
    POSTER,
    TITLE,
    classify_records,
)
from tests.shared_data import DATA, needs_data

BARE_PAPER = replace(PAPER, doi="", abstract="")
LETTER = replace(BARE_PAPER, pages="301-302")
COCHRANE_REVIEW = replace(
    PAPER, journal="Cochrane Database Syst Rev", volume="", pages="CD001234", doi=""
)


@pytest.mark.parametrize("name", CORRUPTIONS)
@pytest.mark.parametrize("paper", [PAPER, BARE_PAPER], ids=["complete", "no DOI or abstract"])
def test_one_corrupt_field_does_not_prevent_a_merge(paper, name):
    for seed in range(10):
        changes = CORRUPTIONS[name](paper, random.Random(seed))
        assert classify_records(paper, replace(paper, **changes)) == "merged", changes


@pytest.mark.parametrize(
    ("first_changes", "second_changes"),
    [
        ({"pages": "1-9", "issue": ""}, {"pages": "417", "issue": ""}),
        ({"pages": "221-228", "issue": ""}, {"pages": "223-230", "issue": ""}),
        ({}, {"issue": "4711", "pages": "221"}),
        ({"pages": "417", "issue": ""}, {"pages": "12p", "issue": ""}),
        (
            {"title": "Ginger tea for nausea", "pages": "301"},
            {"title": "Ginger tea for nausea", "pages": "301", "issue": "4711"},
        ),
        ({}, {"authors": "Tanaka, Dai", "year": 2021}),
        ({"title": "Ingwertee bei Übelkeit an der Dialyse"}, {"title": f"[{TITLE}]"}),
        ({"pages": "301"}, {"pages": "301", "title": TITLE.replace("with", "wiht")}),
        ({"journal": "Stroke (00392499)"}, {"journal": "Stroke; a journal", "pages": "222-229"}),
    ],
)
def test_merges_copies_without_a_doi_or_abstract(first_changes, second_changes):
    first, second = replace(BARE_PAPER, **first_changes), replace(BARE_PAPER, **second_changes)
    assert classify_records(first, second) == "merged"


RELATED_REPORTS = {
    "annual guideline on the same pages": (BARE_PAPER, {"year": 2021, "volume": "13"}),
    "update of a Cochrane review": (COCHRANE_REVIEW, {"year": 2022, "issue": "7"}),
    "update in the same month of a later year": (COCHRANE_REVIEW, {"year": 2023}),
    "unmarked erratum": (BARE_PAPER, {"issue": "9", "pages": "1107"}),
    "conference abstract with an e-page": (BARE_PAPER, {"issue": "7", "pages": "e505"}),
    "conference abstract and the paper ahead of print": (
        replace(BARE_PAPER, pages="1598"),
        {"volume": "", "issue": "", "pages": ""},
    ),
    "letters under one title": (LETTER, {"authors": "Tanaka, Dai"}),
    "companion paper on the next pages": (
        replace(PAPER, doi=""),
        {"title": TITLE.replace("adults", "children"), "pages": "228-235"},
    ),
    "second part": (
        replace(BARE_PAPER, title=f"{TITLE}, part 1"),
        {"title": f"{TITLE}, part 2", "pages": "222-229"},
    ),
    "another paper that starts on page 1": (
        replace(BARE_PAPER, pages="1-9"),
        {"title": "[Mint tea for cramps during peritoneal dialysis]"},
    ),
    "joint publication in two journals": (
        replace(PAPER, doi=""),
        {"journal": "Sample Nephrology", "volume": "40", "issue": "1", "pages": "17-24"},
    ),
    "follow-up under the same title": (
        replace(PAPER, doi="", volume="", issue="", pages=""),
        {"year": 2022, "volume": "14", "pages": "17-24", "abstract": OTHER_ABSTRACT},
    ),
}


@pytest.mark.parametrize("name", RELATED_REPORTS)
def test_related_reports_are_not_merged(name):
    record, changes = RELATED_REPORTS[name]
    assert classify_records(record, replace(record, **changes)) != "merged"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("vitamin D", "vitamin E"),
        ("male", "female"),
        ("febrile", "afebrile"),
        ("microvascular", "macrovascular"),
        ("hypotensive", "hypertensive"),
        ("stage II", "stage III"),
        ("ApoA", "ApoB"),
        ("IL6", "IL8"),
    ],
)
def test_a_small_change_of_meaning_is_no_typing_slip(first, second):
    poster = replace(POSTER, abstract=ABSTRACT)
    first_poster, second_poster = (
        replace(poster, title=f"{TITLE}: {words} results") for words in (first, second)
    )
    assert classify_records(first_poster, second_poster) == "doubtful"


def test_a_corrupt_copy_joins_a_group_that_also_has_a_sparse_copy():
    records = [BARE_PAPER, replace(BARE_PAPER, pages=""), replace(BARE_PAPER, issue="4711")]
    assert find_duplicates(records).groups == [[0, 2, 1]]


@needs_data
def test_corrupting_one_field_per_study_loses_none_and_leaves_few_undetected():
    totals = Counter()
    for name in ("stroke", "haematology", "diabetes"):
        records, clusters = read_gold_standard(DATA / "duplicates" / f"{name}.csv.gz")
        corrupted_records, corrupted_count = corrupt_clusters(
            records, clusters, list(CORRUPTIONS.values()), seed=2
        )
        lost, missed, offered, *_ = measure_search(corrupted_records, clusters)
        totals.update(corrupted=corrupted_count, lost=lost, missed=missed, offered=offered)
    assert totals["lost"] == 0
    assert totals["missed"] <= 0.12 * totals["corrupted"], totals
    assert totals["offered"] >= 0.8 * totals["missed"], totals
