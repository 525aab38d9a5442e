"""`ParseResult.is_truncated`, for every text format."""

import io
import json

import pytest

from citesift.bibliography.readers import ParseError, read_file
from tests.fakes.registry import build_study
from tests.shared_data import DATA, needs_data

ARTICLE = (
    "<PubmedArticle><MedlineCitation><PMID>1</PMID><Article>"
    "<ArticleTitle>Rest is good</ArticleTitle></Article></MedlineCitation></PubmedArticle>"
)
EXPORTS = {
    "RIS": "TY  - JOUR\nTI  - Tea\nAB  - Rest is good.\nER  - \n" * 2,
    "MEDLINE": "PMID- 1\nTI  - Tea\nAB  - Rest is good.\nSO  - Sleep. 2021.\n\n" * 2,
    "Web of Science": "PT J\nTI Tea\nAB Rest is good.\nER\n\n" * 2,
    "Web of Science table": "PT\tAU\tTI\tSO\n" + "J\tLi\tRest is good\tSleep\n" * 2,
    "CSV": "title,abstract,year\n" + "Tea,Rest is good,2021\n" * 2,
    "quoted CSV": "title,abstract\n" + 'Tea,"Rest is good"\n' * 2,
    "multiline CSV": "title,abstract,year\n" + 'Tea,"Aims.\nRest is\ngood",2021\n' * 2,
    "BibTeX": "@article{a,\n title = {Rest is good},\n}\n" * 2,
    "XML": f"<PubmedArticleSet>{ARTICLE * 2}</PubmedArticleSet>",
    "JSON": json.dumps([build_study(number, "Tea", "Rest is good") for number in (1, 2)]),
}


def is_truncated(text):
    return read_file(io.BytesIO(text.encode()), "search").is_truncated


@pytest.mark.parametrize("text", EXPORTS.values(), ids=EXPORTS)
def test_a_file_that_ends_inside_a_record_is_truncated_and_a_whole_one_is_not(text):
    assert is_truncated(text.rpartition("good")[0])
    assert not is_truncated(text)
    assert not is_truncated(text.rstrip())


@pytest.mark.parametrize(
    "text",
    [
        "TY  - JOUR\nTI  - Tea\n\nTY  - JOUR\nTI  - Rest\n",
        "TY  - JOUR\nTI  - Tea\n\nTY  - JOUR\nTI  - Rest\nER  - \n",
        'title,year\n"Tea,2020\nRest,2021\n',
        "title,year,notes\nTea,2020\nRest,2021",
        "@article{a,\n title = {Tea,\n}\n@article{b,\n title = {Rest},\n}\n",
    ],
    ids=["no ER at all", "one ER missing", "stray quote", "short rows", "open brace"],
)
def test_other_damage_is_not_called_truncation(text):
    assert not is_truncated(text)


@needs_data
def test_no_real_export_is_called_truncated():
    results = {}
    for path in [*(DATA / "exports").iterdir(), *(DATA / "import-cases" / "real").iterdir()]:
        try:
            results[path.name] = read_file(io.BytesIO(path.read_bytes()), "").is_truncated
        except ParseError:
            continue
    assert len(results) >= 40
    assert [name for name, result in results.items() if result] == []
