import io
from dataclasses import asdict, replace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citesift.bibliography.exports import APPENDED_COLUMNS, EXPORTS, RECORD_COLUMNS, write_file
from citesift.bibliography.extra_fields import format_extra_fields
from citesift.bibliography.readers import read_file
from citesift.bibliography.record import CitationError, Record
from citesift.bibliography.reference_types import REFERENCE_TYPES

WORDS = st.sampled_from(
    [
        *("tea", "=1+1", "'-5", "@a", '"b"', "a,b", "a,", "сон", "睡眠", "café", "😴", "ER - x"),
        *("<r>x</r>", "<i>x</i>", "&amp;", "{", "}", "\\", "50%", "$_2$", "a--b", "~x", "DNA"),
        *("and", "Group", "@book{k,", "TY - JOUR", "long" * 14),
    ]
)
LINE = st.lists(WORDS, min_size=1, max_size=6).map(" ".join)
OPTIONAL_LINE = st.just("") | LINE
LINES = st.lists(LINE, max_size=4).map("\n".join)
NAMES = LINE | st.sampled_from(
    ["Lee, Ann", "Lee AB", "Ann van Lee", "Kaiser Permanente,", "Heart, Lung, and Blood Institute"]
)
EXTRA_NAMES = st.sampled_from(
    [
        "Cited by",
        "RIS AD",
        "RIS T2",
        "RIS J2",
        "RIS UR",
        "BibTeX editor",
        "BibTeX year",
        "CSL edition",
    ]
)


def build_list_strategy(items):
    return st.lists(items, max_size=3).map("; ".join)


def build_choice_strategy(*values):
    return st.sampled_from(["", *values])


RECORDS = st.builds(
    Record,
    id=build_choice_strategy("7", "a b,{c}"),
    title=LINE,
    abstract=LINES,
    authors=build_list_strategy(NAMES),
    year=st.none() | st.integers(1900, 2030),
    journal=OPTIONAL_LINE,
    volume=OPTIONAL_LINE,
    issue=build_choice_strategy("3-4", "Suppl 1"),
    pages=build_choice_strategy("e5", "12-19", "12–19", "7-7", "1--2, 9"),
    doi=build_choice_strategy("10.1000/a(1)b_c", "10.1002/(SICI)1<1::AID>3.0.CO;2-{"),
    pmid=build_choice_strategy("123"),
    nct_id=build_choice_strategy("NCT00000001"),
    url=build_choice_strategy("https://example.org/~a?b=1&copy=2%20#{c}"),
    keywords=build_list_strategy(LINE),
    publication_types=build_list_strategy(LINE),
    notes=LINES,
    reference_type=build_choice_strategy(*REFERENCE_TYPES),
    language=OPTIONAL_LINE,
    issn=build_choice_strategy("0002-0729; 1468-283X"),
    isbn=build_choice_strategy("978-0-00-000000-2; 000000000X"),
    publisher=OPTIONAL_LINE,
    pmcid=build_choice_strategy("PMC123"),
    accession_number=build_choice_strategy("WOS:000000000000001", "2001234"),
    registry_ids=build_choice_strategy("ISRCTN00000001; NCT00000002"),
    extra_fields=st.lists(st.tuples(EXTRA_NAMES, LINE), max_size=4).map(format_extra_fields),
    label=build_choice_strategy("include", "maybe", "exclude"),
)
COLUMNS = ["id", *RECORD_COLUMNS, *APPENDED_COLUMNS]


def write_export(format_name, columns, rows):
    return io.BytesIO(b"".join(EXPORTS[format_name].write(columns, rows)))


def export_and_import(format_name, records):
    rows = [[*(getattr(record, name) for name in COLUMNS), record.label] for record in records]
    return read_file(write_export(format_name, [*COLUMNS, "decision"], rows), "out").records


@pytest.mark.parametrize("format_name", EXPORTS)
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(records=st.lists(RECORDS, min_size=1, max_size=4))
def test_records_survive_a_round_trip(format_name, records):
    actual = export_and_import(format_name, records)
    assert list(map(asdict, actual)) == list(map(asdict, records))


@pytest.mark.parametrize("format_name", EXPORTS)
def test_long_cells_and_control_characters_survive(format_name):
    record = Record(title="Tea\x01", abstract="word " * 20_000 + "end")
    records = [record, replace(record, abstract="other " * 9000 + "end")]
    assert export_and_import(format_name, records) == records


def test_csv_escapes_text_and_leaves_numbers():
    content = write_export("csv", ["a", "b", "c", "d"], [["=1+1", -0.5, 0, None]]).read()
    assert content == b'\xef\xbb\xbfa,b,c,d\r\n"\'=1+1",-0.5,0,\r\n'


def test_xlsx_text_is_never_a_formula():
    sheet = openpyxl.load_workbook(write_export("xlsx", ["a", "b"], [["=1+1", -2]])).active
    assert [(cell.value, cell.data_type) for cell in sheet[2]] == [("=1+1", "s"), (-2, "n")]


def test_ris_shows_the_decision_and_reason():
    content = write_export(
        "ris", ["title", "decision", "reason"], [["T", "exclude", "Mice"]]
    ).read()
    assert b"KW  - CiteSift: exclude\r\nLB  - exclude\r\nN1  - Reason: Mice\r\n" in content


def test_failure_leaves_the_existing_file_intact(tmp_path):
    def generate_rows():
        yield ["Tea"]
        raise CitationError("stopped")

    path = tmp_path / "out.csv"
    path.write_text("earlier")
    with pytest.raises(CitationError, match="stopped"):
        write_file(path, ["title"], generate_rows())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
