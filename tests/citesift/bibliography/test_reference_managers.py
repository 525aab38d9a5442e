"""The exports use the tags and fields that EndNote, Zotero, BibTeX and CSL define."""

import io
import json

import pytest

from citesift.bibliography.exports import EXPORTS
from citesift.bibliography.readers import read_file

AUTHORS = "Lee, Ann; Okrut BC; Tea Study Group; National Heart, Lung, and Blood Institute"


def export_text(suffix, *rows):
    columns = list(rows[0])
    return b"".join(EXPORTS[suffix].write(columns, [list(row.values()) for row in rows])).decode()


def list_ris_values(tag, **cells):
    lines = export_text("ris", {"title": "Tea", **cells}).splitlines()
    return [line[6:] for line in lines if line.startswith(f"{tag}  - ")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({}, "JOUR"),
        ({"nct_id": "NCT00000001"}, "ELEC"),
        ({"reference_type": "thesis"}, "THES"),
        ({"reference_type": "book", "extra_fields": "RIS TY: EDBOOK"}, "EDBOOK"),
        ({"reference_type": "report", "extra_fields": "RIS TY: EDBOOK"}, "RPRT"),
    ],
)
def test_ris_has_the_current_reference_type(cells, expected):
    assert list_ris_values("TY", **cells) == [expected]


def test_ris_puts_identifiers_and_types_where_zotero_and_endnote_show_them():
    cells = {"pmid": "11", "pmcid": "PMC12", "publication_types": "Review; Letter"}
    expected = ["PMID: 11", "PMCID: PMC12", "Publication types: Review; Letter"]
    assert list_ris_values("M2", **cells) == expected
    assert list_ris_values("AN", **cells) == []
    assert list_ris_values("C2", **cells) == ["PMC12"]
    assert list_ris_values("M3", **cells) == ["Review; Letter"]


def test_ris_gives_a_group_one_comma_at_its_end():
    assert list_ris_values("AU", authors=AUTHORS) == [
        *("Lee, Ann", "Okrut, BC", "Tea Study Group,"),
        "National Heart Lung and Blood Institute,",
    ]


@pytest.mark.parametrize(("year", "expected"), [(2020, ["2020/03/01"]), (2021, [])])
def test_an_imported_date_does_not_override_a_corrected_year(year, expected):
    assert list_ris_values("DA", year=year, extra_fields="RIS DA: 2020/03/01") == expected


def test_bibtex_is_escaped_and_has_unique_keys():
    row = {"id": "a", "title": "DNA & 5% {x}", "authors": AUTHORS, "pages": "1-9"}
    text = export_text("bib", *[row | {"reference_type": "thesis", "publisher": "Leeds"}] * 2)
    assert text.startswith(
        "@phdthesis{a,\n"
        "  title = {{DNA} \\& 5\\% \\textbraceleft{}x\\textbraceright{}},\n"
        "  author = {Lee, Ann and Okrut, BC and {Tea Study Group} and "
        "{National Heart, Lung, and Blood Institute}},\n"
        "  school = {Leeds},\n"
        "  pages = {1--9},\n"
    )
    assert "@phdthesis{a-2," in text


def test_csl_has_structured_names_and_dates():
    (item,) = json.loads(export_text("json", {"title": "Tea", "authors": AUTHORS, "year": 2021}))
    assert item["issued"] == {"date-parts": [[2021]]}
    assert item["author"] == [
        {"family": "Lee", "given": "Ann"},
        {"family": "Okrut", "given": "BC"},
        {"literal": "Tea Study Group"},
        {"literal": "National Heart, Lung, and Blood Institute"},
    ]


@pytest.mark.parametrize("suffix", EXPORTS)
def test_both_stages_decisions_come_back(suffix):
    row = {"title": "Tea", "decision": "maybe", "reason": "Age?", "notes": "Open access"}
    row |= {"full_text_decision": "exclude", "full_text_reason": "Mice & rats"}
    content = b"".join(EXPORTS[suffix].write(list(row), [list(row.values())]))
    (record,) = read_file(io.BytesIO(content), "list").records
    assert (record.label, record.reason, record.notes) == ("maybe", "Age?", "Open access")
    assert (record.full_text_label, record.full_text_reason) == ("exclude", "Mice & rats")
