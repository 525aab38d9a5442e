"""The page that maps a table's columns, and the fields that an import keeps."""

import pytest
from django.core.files.base import ContentFile

from screening.duplicates.actions import unmerge_citation
from screening.imports.actions import upload_files
from tests.reviews import add_member, build_url, make_review, parse_csv_rows, run_jobs

TABLE = "Title,Periodico,Text,Ward,Blank\nTea and sleep,Rest <b>Weekly</b>,It helped.,7B,\n"
THESIS = (
    "TY  - THES\nTI  - Walking groups and falls among older adults in three towns\nAU  - Lee, Ann\n"
    "PY  - 2020\nDO  - 10.5555/a\n{}\nER  - \n"
)


@pytest.fixture
def member(ada, client):
    client.force_login(ada)
    return make_review(ada)


def import_text(member, text):
    (source,) = upload_files(member=member, files=[ContentFile(text.encode(), name="search")])
    run_jobs()
    source.refresh_from_db()
    return source


def post_mapping(client, member, source, url_name="source_columns_apply", **choices):
    """Post the page's current choices, with `choices` by column name in their place."""
    form = client.get(build_url("source_columns", member, source.pk)).context["form"]
    data = {key: choices.get(column.name, column.field) for key, column in form.columns.items()}
    response = client.post(build_url(url_name, member, source.pk), data)
    run_jobs()
    return response


def get_only_citation(member):
    return member.review.citations.filter_pool().get()


def test_unmapped_columns_are_kept_and_named(client, member):
    import_text(member, TABLE)
    page = client.get(build_url("sources", member)).text
    assert "under other fields: Periodico, Text, Ward\n" in page.replace("<br>", "\n")
    extra_fields = get_only_citation(member).extra_fields
    assert extra_fields == "Periodico: Rest Weekly\nText: It helped.\nWard: 7B"


def test_a_preview_shows_the_choice_and_stores_nothing(client, member):
    source = import_text(member, TABLE)
    response = post_mapping(client, member, source, "source_columns", Periodico="journal")
    assert '<dt>Journal or book</dt><dd dir="auto">Rest Weekly</dd>' in response.text
    assert member.review.sources.count() == 1
    assert get_only_citation(member).journal == ""


def test_corrections_add_up_and_survive_a_change_of_encoding(client, member):
    source = import_text(member, TABLE)
    post_mapping(client, member, source, Periodico="journal", Ward="ignore")
    post_mapping(client, member, get_only_citation(member).source, Text="abstract")
    source = get_only_citation(member).source
    client.post(build_url("source_read_again", member, source.pk), {"encoding": "cp1252"})
    run_jobs()
    citation = get_only_citation(member)
    assert citation.source.details["encoding"] == "cp1252"
    assert (citation.journal, citation.abstract) == ("Rest Weekly", "It helped.")
    assert citation.extra_fields == ""
    assert "Columns left out: Ward" in client.get(build_url("sources", member)).text


def test_a_table_without_a_known_header_is_mapped_on_the_page(client, member):
    source = import_text(member, "a,b\nTea,2020\nRest,2021\n")
    assert (
        build_url("source_columns", member, source.pk) in client.get(source.get_absolute_url()).text
    )
    post_mapping(client, member, source, a="title", b="year")
    rows = member.review.citations.filter_pool().order_by("pk").values_list("title", "year")
    assert list(rows) == [("Tea", 2020), ("Rest", 2021)]


def test_unmapping_the_decisions_does_not_promote_another_column(client, member):
    source = import_text(member, "title,label,included\nTea,1,0\n")
    post_mapping(client, member, source, label="other")
    assert get_only_citation(member).file_label == ""


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"Title": "other"}, "Choose the column that holds the titles."),
        ({"Text": "title"}, "“Title” and “Text” are both read as “Title”"),
        ({"Text": "no such field"}, "Choose what each column holds"),
    ],
)
def test_an_invalid_mapping_is_explained_and_changes_nothing(client, member, choices, message):
    source = import_text(member, TABLE)
    assert message in post_mapping(client, member, source, **choices).text
    assert member.review.sources.count() == 1


def test_a_reviewer_sees_no_sample_cells(client, member):
    source = import_text(member, TABLE)
    client.force_login(add_member(member, "ben").user)
    assert client.get(build_url("source_columns", member, source.pk)).status_code == 403


def test_details_are_filled_from_a_duplicate_shown_and_exported(client, member):
    import_text(member, THESIS.format("AB  - " + "They fell less often. " * 9))
    copy = import_text(
        member, THESIS.format("PB  - Leeds\nLA  - Welsh\nCY  - Cardiff")
    ).citations.get()
    citation = get_only_citation(member)
    page = client.get(citation.get_absolute_url()).text
    for value in ("Thesis", "Leeds", "Welsh", "Cardiff"):
        assert f">{value}</dd>" in page
    (row,) = parse_csv_rows(client.get(build_url("export", member, "csv")))
    assert (row["reference_type"], row["extra_fields"]) == ("thesis", "RIS CY: Cardiff")

    unmerge_citation(member=member, citation_id=copy.pk)
    citation.refresh_from_db()
    assert (citation.publisher, citation.extra_fields) == ("", "")


@pytest.mark.parametrize(
    ("table", "database", "is_register"),
    [
        ("TrialID,Public title\nNCT00000001,Tea\n", "WHO ICTRP", True),
        ("TrialID,Public title\nISRCTN00000001,Tea\n", "WHO ICTRP", True),
        ("NCT Number,Study Title\nNCT00000001,Tea\n", "ClinicalTrials.gov", True),
        (
            "CENTRAL ID,Title,Author(s),Publication Type\n"
            "CN-1,Tea,NCT00000001,Trial registry record\n",
            "Cochrane CENTRAL",
            False,
        ),
    ],
)
def test_a_register_is_told_from_a_database(member, table, database, is_register):
    source = import_text(member, table)
    assert (source.database, source.is_register) == (database, is_register)
