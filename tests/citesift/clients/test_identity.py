from dataclasses import replace

import pytest

from citesift.bibliography.record import Record
from citesift.clients.identity import is_same_publication

TITLE = "Allopurinol for the prevention of gout flares: a randomised controlled trial."
PUBMED_RECORD = Record(
    title=TITLE, authors="Lee, Ann; Roy, Bo", year=2019, volume="12", pages="45-52", doi="10.1000/a"
)
LOCAL_RECORD = Record(title=TITLE)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"title": ""},
        {"title": TITLE.upper().replace("RANDOMISED", "RANDOMIZED")},
        {"title": "Allopurinol for the prevention of gout flares"},
        {"title": "Allopurinol zur Vorbeugung von Gichtanfällen", "doi": "10.1000/A"},
        {"title": "Allopurinol bei Gicht", "authors": "Lee A", "volume": "12", "pages": "45"},
        {"year": 2018, "authors": "The GOUT Investigators"},
    ],
    ids=str,
)
def test_the_same_publication_matches_as_other_databases_write_it(fields):
    assert is_same_publication(replace(LOCAL_RECORD, **fields), PUBMED_RECORD)


@pytest.mark.parametrize(
    "fields",
    [
        {"doi": "10.1000/b"},
        {"title": "", "doi": "10.1000/b"},
        {"title": "", "authors": "Smith J"},
        {"title": "Gout"},
        {"title": TITLE.replace("Allopurinol", "Febuxostat")},
        {"title": TITLE.replace("prevention", "treatment"), "authors": "Lee A", "year": 2019},
        {"title": f"Comment on: {TITLE}"},
        {"year": 2009},
        {"volume": "70", "pages": "S112"},
    ],
    ids=str,
)
def test_another_publication_does_not_match(fields):
    assert not is_same_publication(replace(LOCAL_RECORD, **fields), PUBMED_RECORD)
