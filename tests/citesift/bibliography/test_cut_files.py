import io

import pytest

from citesift.bibliography.formats.tagged import TRUNCATION_WARNING
from citesift.bibliography.readers import read_file

RECORDS = {
    "MEDLINE": "PMID- {0}\nTI  - Tea and sleep\nAB  - Rest is good.\nSO  - Sleep. 2021.\n\n",
    "Ovid": "<{0}>\nTI  - Tea and sleep\nAB  - Rest is good.\nYR  - 2021\n\n",
    "EndNote": "%0 Journal Article\n%T Tea and sleep {0}\n%X Rest is good.\n%D 2021\n\n",
}


def build_export(name):
    return RECORDS[name].format(1) + RECORDS[name].format(2)


def read_warnings(text):
    result = read_file(io.BytesIO(text.encode()), "search.txt")
    assert len(result.records) == 2
    return [problem.reason for problem in result.problems]


@pytest.mark.parametrize("name", RECORDS)
def test_only_a_file_that_ends_inside_a_line_gets_a_warning(name):
    assert read_warnings(build_export(name).rpartition("good")[0]) == [TRUNCATION_WARNING]
    assert read_warnings(build_export(name)) == []


def test_medline_is_complete_if_it_reaches_its_source_line_or_is_a_book():
    without_source = build_export("MEDLINE").rpartition("SO  -")[0]
    assert read_warnings(without_source) == [TRUNCATION_WARNING]
    assert (
        read_warnings(without_source + "BTI - Sleep\n")
        == read_warnings(build_export("MEDLINE").strip())
        == []
    )
