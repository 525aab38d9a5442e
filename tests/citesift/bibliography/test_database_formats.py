"""Each database's own format and headers, in the forms in which people save them."""

import csv
import io
import json

import openpyxl
import pytest

from citesift.bibliography.formats.markup import remove_markup
from citesift.bibliography.formats.pubmed_xml import parse_articles
from citesift.bibliography.formats.registry import parse_study
from citesift.bibliography.formats.source_lines import parse_source_line
from citesift.bibliography.identifiers import parse_doi
from citesift.bibliography.readers import ParseError, ReadOptions, read_file

TITLE = "Thé and sleep: a trial"
PAPER = {"title": TITLE, "authors": "Lee, Ann; Okrut, Bo", "journal": "Rest", "year": 2021}
PAGES = {"volume": "7", "issue": "2", "pages": "10-19"}
TRIAL = {
    "title": TITLE,
    "year": 2021,
    "reference_type": "registration",
    "registry_ids": "ISRCTN00000001; NCT00000002",
    "nct_id": "",
    "abstract": "CONDITION: Insomnia\nINCLUSION CRITERIA: Age <65 No coffee",
}
CSL_ITEM = {
    "type": "chapter",
    "title": TITLE,
    "author": [{"family": "Lee", "given": "Ann"}, {"family": "Okrut", "given": "Bo"}],
    "container-title": "Rest",
    "issued": {"date-parts": [["2021", 3]]},
    "volume": 7,
    "ISBN": ["978-0-00-000000-2"],
    "note": "PMID: 11",
}
# The text of a file with two equal records, and the expected fields of each.
TEXTS = {
    "RefWorks tagged": (
        f"RT Book, Section\nA1 Lee,Ann\nA1 Okrut,Bo\nT1 {TITLE}\nJF Rest\nYR 2021\nVO 7\nIS 2\n"
        "SP 10\nOP 19\nAB It helped.\nRT was not given.\nK1 tea;sleep\nPP Leeds\n\n" * 2,
        PAPER
        | PAGES
        | {"abstract": "It helped.\nRT was not given.", "keywords": "tea; sleep"}
        | {"reference_type": "book-chapter", "extra_fields": "RefWorks PP: Leeds"},
    ),
    "RefWorks XML": (
        "<refworks>{0}{0}</refworks>".format(
            f"<reference><rt>Journal Article</rt><a1>Lee,Ann</a1><a1>Okrut,Bo</a1>\n"
            f"<t1>{TITLE}</t1><jf>Rest</jf><yr>2021</yr></reference>\n"
        ),
        PAPER,
    ),
    "EBSCO XML": (
        "<records>{0}{0}</records>".format(
            '<rec><header shortDbName="mnh" uiTerm="11"><controlInfo><jinfo><jtl>Rest</jtl>\n'
            '<issn>00020729</issn></jinfo><pubinfo><dt year="2021">Mar2021</dt><vid>7</vid>'
            f"<iid>2</iid></pubinfo><artinfo><ppf>10</ppf><ppct>10</ppct><tig><atl>{TITLE}</atl>"
            "</tig><aug><au>Lee, Ann</au><au>Okrut, Bo</au></aug><ab>It <i>did</i> help.</ab>"
            "<pubtype>Academic Journal</pubtype></artinfo></controlInfo></header></rec>\n"
        ),
        PAPER | PAGES | {"abstract": "It did help.", "pmid": "11", "issn": "0002-0729"},
    ),
    "WHO ICTRP XML": (
        "<Trials_downloaded_from_ICTRP>{0}{0}</Trials_downloaded_from_ICTRP>".format(
            f"<Trial><TrialID>ISRCTN00000001\n</TrialID><Public_title>{TITLE}</Public_title>"
            "<Date_registration>04/03/2021</Date_registration><Condition>Insomnia</Condition>"
            "<Inclusion_Criteria>Age &lt;65&lt;br&gt;No coffee</Inclusion_Criteria>"
            "<Secondary_ID>T-1;NCT00000002</Secondary_ID></Trial>\n"
        ),
        TRIAL,
    ),
    "CSL-JSON": (
        json.dumps([CSL_ITEM] * 2, indent=1, ensure_ascii=False),
        PAPER | {"volume": "7", "isbn": "978-0-00-000000-2", "pmid": "11"},
    ),
    "PubMed summary": (
        "".join(
            f"{number}: Lee A, Okrut B; Tea Study Group. {TITLE}. Rest. 2021\nMar 3;7(2):"
            "10-19. doi:\n10.5555/a. Erratum in: Rest. 2022;8:1. PMID: 11; PMCID: PMC12.\n\n"
            for number in (1, 2)
        ),
        PAPER
        | PAGES
        | {"title": f"{TITLE}.", "authors": "Lee A; Okrut B; Tea Study Group", "pmid": "11"}
        | {"doi": "10.5555/a", "pmcid": "PMC12"},
    ),
}
# One record's cells by header, and its expected fields.
TABLES = {
    "Springer": (
        {"Item Title": TITLE, "Item DOI": "10.5555/a", "Authors": "Ann McLeeDr. Bo Okrut"}
        | {"Journal Volume": "7", "Content Type": "Chapter"},
        {"doi": "10.5555/a", "authors": "Ann McLee; Bo Okrut", "reference_type": "book-chapter"},
    ),
    "OpenAlex": (
        {"display_name": TITLE, "publication_year": "2021", "is_retracted": "True"}
        | {"authorships.author.display_name": "Ann Lee|Bo Okrut", "biblio.first_page": "10"},
        {"authors": "Ann Lee; Bo Okrut", "publication_types": "Retracted Publication"},
    ),
    "Ovid": (
        {"UI": "11", "DB": "Ovid MEDLINE(R)", "TI": TITLE, "AU": "Lee, Ann\n\nOkrut, Bo"}
        | {"SO": "Rest. 7(2):10-19, 2021 Mar.", "IS": "0002-0729"},
        PAPER | PAGES | {"pmid": "11", "issn": "0002-0729"},
    ),
    "RefWorks": (
        {"Title Primary": TITLE, "Authors, Primary": "Lee,Ann;Okrut,Bo", "Pub Year": "2021"}
        | {"Periodical Full": "Rest", "ISSN/ISBN": "9780000000002"},
        PAPER | {"isbn": "9780000000002", "issn": ""},
    ),
    "Publish or Perish": (
        {"Authors": "A Lee, BC Okrut", "Title": TITLE, "Source": "Rest", "Volume": "7.0"},
        {"authors": "A Lee; BC Okrut", "journal": "Rest", "volume": "7"},
    ),
    "Web of Science": (
        {"Article Title": TITLE, "Publication Year": "", "Early Access Date": "MAR 2021"},
        {"year": 2021, "extra_fields": "Early Access Date: MAR 2021"},
    ),
    "CENTRAL": (
        {"Title": TITLE, "Source": "Rest &amp; Sleep", "Author(s)": "M&uuml;ller, A; Okrut, B"}
        | {"CTgov ID": "CTgov NCT00000002", "PubMed ID": "PUBMED 11"},
        {"journal": "Rest & Sleep", "authors": "Müller, A; Okrut, B", "pmid": "11"}
        | {"registry_ids": "NCT00000002", "nct_id": ""},
    ),
    "ICTRP": (
        {"TrialID": "ISRCTN00000001", "Public title": TITLE, "Date registration3": "20210304"}
        | {"Condition": "Insomnia", "Inclusion Criteria": "Age <65<br>No coffee"}
        | {"Secondary ID": "NCT00000002"},
        TRIAL,
    ),
    "Embase": (
        {"TITLE": TITLE, "AUTHOR NAMES": "Lee A., Okrut B.", "COPYRIGHT": "Rest Ltd"}
        | {"SOURCE": "Rest (2021) 7:2 (10-19). Date of Publication: 1 Mar 2021"},
        PAPER | PAGES | {"authors": "Lee A.; Okrut B."},
    ),
}


def read_content(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_file(io.BytesIO(data), "search", ReadOptions(**options))


def format_table(rows, separator):
    if separator == "xlsx":
        return build_workbook(rows)
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def build_workbook(*sheets):
    workbook, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def assert_two_records(result, expected):
    actual = [{name: getattr(record, name) for name in expected} for record in result.records]
    assert actual == [expected] * 2
    assert not result.is_truncated
    assert not any(problem.rejected for problem in result.problems)


@pytest.mark.parametrize(
    ("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")]
)
@pytest.mark.parametrize("name", TEXTS)
def test_text_format_is_read(name, line_end, encoding):
    text, expected = TEXTS[name]
    result = read_content(text.replace("\n", line_end).encode(encoding))
    assert result.format == name
    assert_two_records(result, expected)


@pytest.mark.parametrize("name", TEXTS)
def test_a_cut_off_file_keeps_its_first_record_and_is_flagged(name):
    text, expected = TEXTS[name]
    result = read_content(text[: text.rindex(TITLE) + 5])
    assert result.records[0].title == expected["title"]
    assert result.is_truncated


@pytest.mark.parametrize("separator", [",", ";", "\t", "xlsx"])
@pytest.mark.parametrize("name", TABLES)
def test_table_is_read_below_a_title_row(name, separator):
    cells, expected = TABLES[name]
    rows = [["My search"], [], list(cells), *[list(cells.values())] * 2]
    assert_two_records(read_content(format_table(rows, separator)), {"title": TITLE} | expected)


@pytest.mark.parametrize("separator", [",", ";", "\t", "xlsx"])
@pytest.mark.parametrize("gap", [[], [[]]])
def test_one_field_per_row_is_read(separator, gap):
    cells, expected = TABLES["Embase"]
    record_rows = [[name, *value.split(", ")] for name, value in cells.items()]
    rows = [["SEARCH QUERY", "tea:ti"], ["-----"], *record_rows, *gap, *record_rows]
    assert_two_records(read_content(format_table(rows, separator)), expected)


@pytest.mark.parametrize(
    "legend",
    [
        [["AB", "Abstract"], ["AU", "Authors"], ["TI", "Title"], ["UI", "Unique Identifier"]],
        [["Code", "Meaning"], ["DB", "Where"], ["SO", "Cited as"], ["TI", "Title"], ["UI", "No."]],
    ],
)
def test_a_legend_sheet_adds_no_record(legend):
    cells, expected = TABLES["Ovid"]
    result = read_content(build_workbook(legend, [list(cells), *[list(cells.values())] * 2]))
    assert_two_records(result, expected)
    assert "legend" in result.problems[0].reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"id": "W1", "title": "Tea", "type": "article", "authorships": []}]', "neither a CSL"),
        ("1. Rest. 2021;7:10.\n\nTea and sleep.\n\nLee A.\n\nPMID: 11\n", "format “PubMed”"),
        ("title,Tea,Rest\nyear,2020,2021\nabstract,a,b\n", "2 titles"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(content, cause):
    with pytest.raises(ParseError, match=cause):
        read_content(content)


@pytest.mark.parametrize(
    ("tag_lines", "expected"),
    [
        ("L1  - http://dx.doi.org/10.5555/a", {"doi": "10.5555/a"}),
        ("M3  - doi:10.5555/a", {"doi": "10.5555/a", "publication_types": ""}),
        ("U1  - 11 [PMID]\nU2  - PMC12 [pmcid]", {"pmid": "11", "pmcid": "PMC12"}),
        ("N1  - Comment in: Rest. PMID: 11", {"pmid": ""}),
        ("AN  - 11\nDB  - PubMed", {"pmid": "11", "accession_number": ""}),
        ("AN  - 11\nDB  - Embase", {"pmid": "", "accession_number": "11"}),
        ("IS  - 101563288", {"issue": "", "extra_fields": "RIS IS: 101563288"}),
        ("AN  - WOS:1\nC6  - MAR 2021", {"year": 2021}),
        ("IS  - 1234567", {"issue": "1234567"}),
        ("SN  - 00020729 (ISSN); 000000000X (ISBN)", {"issn": "0002-0729", "isbn": "000000000X"}),
        ("SN  - Report 7", {"issn": "", "extra_fields": "ISSN or ISBN: Report 7"}),
        ("KW  - a\nER - positive\nPY  - 2021", {"keywords": "a; ER - positive", "year": 2021}),
        ("KW  - a\nER-\nTY - cells\nPY  - 2021", {"keywords": "a; ER-; TY - cells", "year": 2021}),
    ],
)
def test_ris_tags_are_read(tag_lines, expected):
    assert_two_records(read_content(f"TY  - JOUR\nTI  - Tea\n{tag_lines}\nER  - \n" * 2), expected)


@pytest.mark.parametrize("name", ["EarlyAccessDate", "Early Access\xa0Date"])
def test_bibtex_takes_the_year_of_early_access(name):
    entry = f"@article{{k,\ntitle={{Tea}},\n{name}={{MAR 2021}},\n}}\n"
    assert_two_records(read_content(entry * 2), {"year": 2021})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>CO<sub>2</sub> &amp;amp; tea</p><P CLASS=a>p &lt; 0.05<br/>", "CO2 & tea\np < 0.05"),
        ("&lt;i&gt;Homo&lt;/i&gt; at 10<sup>5</sup>/m<sup>2</sup>", "Homo at 10^5/m2"),
        ("<jats:title>Aim:</jats:title>\n<jats:p>Rest.</jats:p>", "Aim: Rest."),
        ('<AbstractText Label="AIM">Rest.</AbstractText>', "AIM: Rest."),
        ("<mml:math><mml:mi>x</mml:mi></mml:math>&#8211;&#x3b1;", "x–α"),
    ],
)
def test_markup_is_removed(text, expected):
    assert remove_markup(text) == expected


@pytest.mark.parametrize(
    "text", ["age <65 or >80", "a<b and c>d", "R&D; P&copy=1", "<LOD and >LOQ", "List<T>"]
)
def test_text_that_resembles_markup_is_unchanged(text):
    assert remove_markup(text) == text


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("10.5555/978-0-00-1 24", ""),
        ("10.5555/j. rest.2021.1", ""),
        ("10.5555/a [doi]", "10.5555/a"),
        ("10.5555/a 10.5555/b", "10.5555/a"),
        ("10.5555/a S0001-1 [pii]", "10.5555/a"),
        ("10.5555/a. Epub 2021", "10.5555/a"),
    ],
)
def test_a_doi_is_never_cut_at_a_space(field, expected):
    assert parse_doi(field) == expected


@pytest.mark.parametrize(
    "line",
    [
        "J. Rest. 7 (2) (pp 10-19), 2021. Date of Publication: 2021.",
        "J. Rest. Conference: 3rd Meeting. Spain. 7 (2) (pp 10-19), 2021.",
        "J. Rest. 7(2):10-19, 2021 Mar.",
        "J. Rest. Vol.7(2), 2021, pp. 10-19.",
        "J. Rest. v7 n2 p10-19 Mar 2021.",
        "J. Rest (2021) 7:2 (10-19). Date of Publication: 1 Mar 2021",
        "J. Rest. 2021 Mar 3;7(2):10-19. doi: 10.5555/a.",
    ],
)
def test_a_source_line_is_split(line):
    assert parse_source_line(line) == PAGES | {"journal": "J. Rest", "year": "2021"}


def test_a_pubmed_reply_has_the_details():
    reply = (
        "<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>11</PMID><Article>"
        "<Journal><ISSN>0002-0729</ISSN></Journal><ArticleTitle>Tea</ArticleTitle>"
        "<Language>eng</Language><DataBankList><DataBank><AccessionNumberList><AccessionNumber>"
        "NCT00000002</AccessionNumber></AccessionNumberList></DataBank></DataBankList></Article>"
        "<CoiStatement>None known.</CoiStatement></MedlineCitation><PubmedData><ArticleIdList>"
        '<ArticleId IdType="pmc">PMC12</ArticleId></ArticleIdList></PubmedData></PubmedArticle>'
        "</PubmedArticleSet>"
    )
    (record,) = parse_articles(io.BytesIO(reply.encode()))
    assert (record.issn, record.language, record.pmcid) == ("0002-0729", "eng", "PMC12")
    assert (record.registry_ids, record.nct_id) == ("NCT00000002", "")
    assert record.extra_fields == "MEDLINE COIS: None known."


def test_a_registered_study_has_its_other_registry_numbers():
    other_ids = [{"id": "2020-001052-18"}, {"id": "Grant 7"}]
    module = {"nctId": "NCT00000001", "briefTitle": "Tea", "secondaryIdInfos": other_ids}
    record = parse_study({"protocolSection": {"identificationModule": module}})
    assert record.reference_type == "registration"
    assert record.registry_ids == "NCT00000001; 2020-001052-18"
