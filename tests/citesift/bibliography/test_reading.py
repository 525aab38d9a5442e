import gzip
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citesift.bibliography.formats import parse_result
from citesift.bibliography.formats.pubmed_xml import parse_articles
from citesift.bibliography.formats.registry import parse_study
from citesift.bibliography.isolated import read_paths
from citesift.bibliography.readers import (
    AmbiguousTitleColumnError,
    ParseError,
    ReadOptions,
    read_file,
)

ARTICLE = (
    "<PubmedArticle><MedlineCitation><PMID>11</PMID><Article><Journal><JournalIssue><PubDate>"
    "<MedlineDate>2021 Jan-Feb</MedlineDate></PubDate></JournalIssue></Journal>"
    "<ArticleTitle>Tea <i>and</i> sleep</ArticleTitle><Abstract>"
    '<AbstractText Label="AIM">Rest.</AbstractText></Abstract></Article><CommentsCorrectionsList>'
    '<CommentsCorrections RefType="RetractionIn"/></CommentsCorrectionsList>'
    "</MedlineCitation></PubmedArticle>\n"
)
CSV = 'title,abstract,year\nTea and sleep,"AIM: Rest.",2021\n'
TEXTS = {
    "CSV": CSV,
    "TSV": "My search\n\nYEAR\t Article Title\tAbstract\n\n2021.0\tTea and sleep\tAIM: Rest.\n",
    "RIS": "\ufeff1.\rTY  - JOUR\rT1  - Tea and sleep\rN2  - AIM: Rest.\rY1  - 2021//\rER  -\rlink",
    "MEDLINE": "PMID- 11\nDP  - 2021 Feb\nTI  - Tea and\n      sleep\nAB  - AIM: Rest.\nRIN - J\n",
    "Ovid tagged": "<1. >\nUI  - 5\nTI  - Tea and sleep\nAB  - AIM: Rest.\nYR  - 2021\n",
    "Web of Science plain text": "PT J\nTI Tea and\n   sleep\nAB AIM: Rest.\nPY 2021\nER\n\nEF",
    "EndNote tagged": "%T Tea and sleep\n%0 Journal Article\n%D 2021\n%X AIM: Rest.\n",
    "BibTeX": '@article{k,\ntitle={{Tea} and sleep},year=2021,year=2021,abstract="AIM: Rest."}',
    "PubMed XML": f"<PubmedArticleSet>\n{ARTICLE}</PubmedArticleSet>",
    "EndNote XML": "<xml><records><record><titles><title><style>Tea and sleep</style></title>"
    "</titles><dates><year>2021</year></dates><abstract>AIM: Rest.</abstract></record>"
    "</records></xml>",
}


def build_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def build_workbook(rows, **cells):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    for cell_reference, value in cells.items():
        workbook.active[cell_reference] = value
    workbook.save(file)
    return file.getvalue()


def read_content(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_file(io.BytesIO(data), "search.txt", ReadOptions(**options))


SAMPLES = {name: text.encode() for name, text in TEXTS.items()} | {
    "XLSX": build_workbook(
        [["Hits"], [], ["Title", "Abstract", "Year"], ["Tea and sleep", "AIM: Rest.", 2021]]
    )
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: build_zip({"a": data})])
@pytest.mark.parametrize("name", SAMPLES)
def test_format_is_detected_from_content(name, pack):
    result = read_content(pack(SAMPLES[name]))
    assert result.format == name
    assert result.problems == []
    actual = [(record.title, record.abstract, record.year) for record in result.records]
    assert actual == [("Tea and sleep", "AIM: Rest.", 2021)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "PDF"),
        (b"\x89PNG\r\n", "image"),
        (build_zip({"word/document.xml": ""}), "Word"),
        (b"<!DOCTYPE html><html><body>Sign in", "web page"),
        (gzip.compress(CSV.encode())[:-9], "cut off"),
        (b"title,abstract\n", "header but no records"),
        (build_workbook([["title"], ["Tea"]], XFD1048576="x"), "stray cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parse_error_names_the_cause(content, cause):
    with pytest.raises(ParseError, match=cause):
        read_content(content)


def test_limits_hold_once_unpacked(monkeypatch):
    monkeypatch.setattr(parse_result, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(parse_result, "MAX_RECORDS", 2)
    with pytest.raises(ParseError, match="too large"):
        read_content(gzip.compress(b"a" * 1001))
    with pytest.raises(ParseError, match="more than 2 records"):
        read_content("title\na\nb\nc\n")


def test_user_chooses_an_unclear_title_column():
    with pytest.raises(AmbiguousTitleColumnError) as error_info:
        read_content("no,paper\n1,Tea\n")
    assert error_info.value.columns == ["no", "paper"]
    assert read_content("no,paper\n1,Tea\n", title_column="paper").records[0].title == "Tea"


def test_unmatched_quotation_mark_loses_no_rows():
    result = read_content('title,abstract\nA,"open\nB,"b, c"\nC,c\n')
    assert [record.title for record in result.records] == ["A", "B", "C"]
    assert [problem.line for problem in result.problems] == [2]


@pytest.mark.parametrize(
    "content",
    [
        "@article{a,\ntitle={open,\n" + TEXTS["BibTeX"],
        "TY  - JOUR\nER  - \n" + TEXTS["RIS"],
        f"<PubmedArticleSet>{ARTICLE.replace('</i>', '')}{ARTICLE}</PubmedArticleSet>",
    ],
)
def test_one_bad_record_does_not_stop_the_rest(content):
    result = read_content(content)
    assert [record.title for record in result.records] == ["Tea and sleep"]
    assert [problem.line for problem in result.problems if problem.rejected] == [1]


def test_odd_labels_are_reported_and_label_wins_over_label_abstract():
    result = read_content("title,label_abstract,label\nA,1,0\nB,1,1.0\nC,1,\nD,1,later\n")
    assert [record.label for record in result.records] == ["exclude", "include", "", ""]
    assert [problem.line for problem in result.problems] == [5]
    assert read_content("title,label\nA,Embase\nB,Scopus\nC,1\n").label_column == ""


def test_rayyan_votes_count_only_when_they_agree():
    entry = 'TY  - JOUR\nTI  - T\nN1  - RAYYAN-INCLUSION: {"A"=>"Included", "B"=>"%s"}\nER  - \n'
    result = read_content(entry % "Included" + entry % "Excluded")
    assert [record.label for record in result.records] == ["include", ""]


def test_entities_are_never_resolved():
    text = '<!DOCTYPE x [<!ENTITY e "expanded">]>' + TEXTS["PubMed XML"].replace("Tea", "&e;")
    assert read_content(text).records[0].title == "&e; and sleep"


@pytest.mark.parametrize("name", ["MEDLINE", "PubMed XML"])
def test_retraction_link_marks_the_paper(name):
    assert read_content(TEXTS[name]).records[0].publication_types == "Retracted Publication"


@pytest.mark.parametrize("reply", [SAMPLES["PubMed XML"][:-8], b"<r><ERROR>Busy</ERROR></r>"])
def test_incomplete_reply_is_an_error(reply):
    with pytest.raises(ParseError):
        parse_articles(io.BytesIO(reply))


def test_study_becomes_a_record():
    names = {"nctId": "NCT00000001", "briefTitle": "Tea", "officialTitle": "A trial of tea"}
    record = parse_study({"protocolSection": {"identificationModule": names}})
    assert record.nct_id == "NCT00000001"
    assert record.abstract == "OFFICIAL TITLE: A trial of tea"


def test_ids_are_unique_across_files(tmp_path):
    (tmp_path / "a.csv").write_text("id,title\n1,A\n1,B\n,C\n")
    (tmp_path / "b.csv").write_text("id,title\n1,D\n")
    records = read_paths([tmp_path / "a.csv", tmp_path / "b.csv"])
    assert [record.id for record in records] == ["a.csv:1", "a.csv:1-2", "3", "b.csv:1"]


@settings(derandomize=True, max_examples=600, deadline=None, database=None)
@given(st.sampled_from(sorted(SAMPLES)), st.data())
def test_corrupted_input_gives_records_or_a_clear_error(name, data):
    content = data.draw(st.sampled_from([SAMPLES[name], build_zip({"a": SAMPLES[name]})]))
    start = data.draw(st.integers(0, len(content)))
    deleted_count = data.draw(st.sampled_from([0, 1, 9, len(content)]))
    try:
        outcome = repr(
            read_content(
                content[:start]
                + data.draw(st.binary(max_size=4))
                + content[start + deleted_count :]
            ).records
        )
    except ParseError as error:
        outcome = str(error)
    assert outcome.startswith(("search.txt: ", "[Record("))


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("睡眠 睡眠 睡眠", "utf-8"),
        ("Café by Müller, Lefèvre and Sørensen", "cp1252"),
        ("Wpływ herbaty na sen u osób starszych", "cp1250"),
        ("Yaşlılarda yeşil çayın uyku üzerine etkisi", "cp1254"),
        ("Effet du thé sur le sommeil des personnes âgées", "mac-roman"),
        ("绿茶对老年人睡眠的影响", "gb18030"),
        ("綠茶對老年人睡眠的影響", "cp950"),
        ("緑茶が高齢者の睡眠に及ぼす影響", "cp932"),
        ("녹차가 노인의 수면에 미치는 영향", "cp949"),
        ("Зелёный чай и сон у пожилых людей", "cp1251"),
        ("Café", "utf-16"),
    ],
)
def test_every_offered_encoding_is_detected(title, encoding):
    result = read_content(f'title\n"{title}"\n'.encode(encoding))
    assert result.records[0].title == title
    assert result.encoding == encoding


@pytest.mark.parametrize("shift", range(3))
def test_long_utf8_file_is_recognised_wherever_its_sample_ends(shift):
    title = "a" * shift + "睡" * 400_000
    assert read_content(f"title\n{title}\n").records[0].title == title


def test_ris_tag_may_have_a_typographic_dash():
    assert read_content("TY  - JOUR\nTI  - T\nAB  – Rest.\nER  - \n").records[0].abstract == "Rest."


def test_text_that_looks_the_same_is_the_same():
    record = read_content("title,abstract\nCafe\u0301,Cafe\u0301\xa0use\n").records[0]
    assert record.title == "Café"
    assert record.abstract == "Café use"


@pytest.mark.parametrize(
    "entry",
    [
        "@article{b,\n title={Rest},\n keywords={a},\n keywords={b},\n}",
        "@article{k,\n title={Rest},\n}",
        "@article{\n title={Rest},\n year={2020}\n}",
        "@article{b,\n title={Rest},,\n year={2020},\n}",
    ],
    ids=["repeated field", "repeated key", "no key", "doubled comma"],
)
def test_irregular_bibtex_entry_is_read(entry):
    result = read_content(f"{TEXTS['BibTeX']}\n{entry}\n")
    assert [record.title for record in result.records] == ["Tea and sleep", "Rest"]


@pytest.mark.parametrize("error_type", [KeyError, TypeError])
@pytest.mark.parametrize(
    ("function_path", "content"),
    [
        ("workbook._format_cell", SAMPLES["XLSX"]),
        ("workbook.check_extent", SAMPLES["XLSX"]),
        ("text.read_delimited", build_zip({"a": CSV})),
    ],
    ids=["cell", "extent", "zip member"],
)
def test_programming_error_is_not_reported_as_a_damaged_file(
    monkeypatch, function_path, content, error_type
):
    def raise_error(*arguments):
        raise error_type("a bug")

    monkeypatch.setattr(f"citesift.bibliography.formats.{function_path}", raise_error)
    with pytest.raises(error_type, match="a bug"):
        read_content(content)
