from dataclasses import fields

import pytest

from citesift.bibliography.record import Record
from screening.imports.actions import remove_source
from screening.models import Citation
from screening.models.edit import EDITABLE_FIELD_LABELS, FieldEdit
from tests.api_calls import call_api, create_api_client
from tests.reviews import (
    add_member,
    build_url,
    get_pool_ids,
    make_client,
    parse_csv_rows,
    record_vote,
    run_jobs,
)
from tests.screening.editing.steps import (
    edit_fields,
    load_citation,
    open_edit_form,
    post_edit,
    read_form_data,
)


@pytest.fixture
def citation_id(owner):
    return get_pool_ids(owner)[0]


def test_every_bibliographic_field_is_editable_except_the_files_own_notes():
    decision_fields = {"label", "reason", "full_text_label", "full_text_reason"}
    other_fields = {field.name for field in fields(Record)} - EDITABLE_FIELD_LABELS.keys()
    assert other_fields - decision_fields == {"id", "notes", "extra_fields", "history"}


def test_an_edit_reaches_search_exports_history_and_audit_trail(client, owner, citation_id):
    reviewer, old_year = add_member(owner, "ben"), load_citation(citation_id).year
    changes = {"abstract": "AIM: <b>Zebrafish</b>\r\n\r\nRESULT: None", "year": "1999"}
    response = post_edit(make_client(reviewer), owner, citation_id, **changes)
    assert response.url == build_url("citation", owner, citation_id)
    (row,) = parse_csv_rows(client.get(build_url("export", owner, "csv") + "?search=zebrafish"))
    assert (row["abstract"], row["year"]) == ("AIM: <b>Zebrafish</b>\nRESULT: None", "1999")
    history = client.get(build_url("citation_edits", owner, citation_id))
    assert [row["edit"].field_name for row in history.context["rows"]] == ["year", "abstract"]
    assert "<b>" not in history.text
    (entry,) = [
        row
        for row in parse_csv_rows(client.get(build_url("audit_csv", owner)))
        if row["kind"] == "edit"
    ]
    assert entry["person"] == "ben"
    assert f"Year changed from “{old_year}” to “1999”" in entry["text"]


def test_saving_an_unchanged_form_stores_nothing_whatever_the_import_left(
    client, owner, citation_id
):
    Citation.objects.filter(pk=citation_id).update(
        title="Two\nlines " * 2000, abstract="A:  one \r\n\r\nB: two", doi="no DOI", year=12
    )
    assert post_edit(client, owner, citation_id).status_code == 302
    assert not FieldEdit.objects.exists()


def test_the_screening_card_links_to_the_form_which_returns_to_the_same_card(client, owner):
    screen_url = build_url("screen", owner, "abstract")
    page = client.get(screen_url)
    citation_id = page.context["citation"].pk
    edit_url = build_url("edit_citation", owner, citation_id) + "?stage=abstract"
    assert edit_url in page.text
    data = open_edit_form(client, owner, citation_id) | {"title": "Corrected title"}
    assert client.post(edit_url, data).url == screen_url
    run_jobs()
    assert client.get(screen_url).context["citation"].title == "Corrected title"


def test_a_stale_form_is_refused_and_keeps_what_was_typed(client, owner, citation_id):
    stale_data = open_edit_form(client, owner, citation_id)
    edit_fields(add_member(owner, "ben"), citation_id, title="From Ben", volume="77")
    response = post_edit(client, owner, citation_id, stale_data, title="From Ada", pages="5-9")
    assert response.status_code == 409
    assert "is now “From Ben”" in response.text
    assert load_citation(citation_id).pages != "5-9"
    post_edit(client, owner, citation_id, read_form_data(response))
    citation = load_citation(citation_id)
    assert (citation.title, citation.pages, citation.volume) == ("From Ada", "5-9", "77")


def test_two_tabs_that_change_different_fields_keep_both(client, owner, citation_id):
    stale_data = open_edit_form(client, owner, citation_id)
    edit_fields(owner, citation_id, volume="77")
    post_edit(client, owner, citation_id, stale_data, pages="5-9")
    citation = load_citation(citation_id)
    assert (citation.pages, citation.volume) == ("5-9", "77")


def test_a_form_whose_import_was_removed_keeps_what_was_typed(client, owner, citation_id):
    data = open_edit_form(client, owner, citation_id)
    remove_source(member=owner, source=owner.review.sources.get())
    response = post_edit(client, owner, citation_id, data, abstract="Pasted with care")
    assert "not in the review" in response.text
    assert read_form_data(response)["abstract"] == "Pasted with care"
    assert not FieldEdit.objects.exists()


def test_invalid_values_are_named_and_nothing_is_saved(client, owner, citation_id):
    invalid_values = {
        **{"title": " ", "year": "20211", "doi": "abc", "pmid": "12a", "pmcid": "x"},
        **{"nct_id": "NCT1", "url": "javascript:alert(1)", "journal": "x" * 10_001},
        "reference_type": "poem",
    }
    response = post_edit(client, owner, citation_id, abstract="Kept", **invalid_values)
    assert response.context["form"].errors.keys() - {"__all__"} == invalid_values.keys()
    assert read_form_data(response)["abstract"] == "Kept"
    assert not FieldEdit.objects.exists()


def test_pasted_identifiers_are_normalised(client, owner, citation_id):
    pasted_values = {"doi": "https://doi.org/10.1000/Abc", "pmid": "PMID: 123", "pmcid": "pmc45"}
    post_edit(client, owner, citation_id, url="example.org/a", **pasted_values)
    citation = load_citation(citation_id)
    assert (citation.doi, citation.pmid, citation.pmcid) == ("10.1000/Abc", "123", "PMC45")
    assert citation.url == "https://example.org/a"


def test_an_abstract_pasted_from_a_pdf_keeps_only_its_paragraphs(client, owner, citation_id):
    post_edit(
        client, owner, citation_id, abstract="AIM: To treat\r\n120 older\r\nadults.\r\nRESULT: None"
    )
    assert load_citation(citation_id).abstract == "AIM: To treat 120 older adults.\nRESULT: None"


def test_the_history_changes_a_value_back_to_exactly_what_it_was(client, owner, citation_id):
    Citation.objects.filter(pk=citation_id).update(doi="no DOI")
    edit_fields(owner, citation_id, doi="10.1000/a")
    (row,) = client.get(build_url("citation_edits", owner, citation_id)).context["rows"]
    post_edit(client, owner, citation_id, {"doi": "no DOI", "base_doi": row["base_digest"]})
    assert load_citation(citation_id).doi == "no DOI"
    assert FieldEdit.objects.count() == 2


def test_only_a_field_that_the_ranker_reads_rebuilds_its_features(owner, citation_id):
    text_version = owner.review.text_version
    edit_fields(owner, citation_id, year=1999, pages="1-2", doi="10.1000/a", language="Danish")
    assert owner.review.text_version == text_version
    edit_fields(owner, citation_id, keywords="zebrafish")
    assert owner.review.text_version != text_version


def test_the_ranker_reads_a_pasted_abstract(owner):
    included_id, excluded_id, *_ = get_pool_ids(owner)
    text = "Zebrafish larvae swim in quinine tanks. " * 5
    edit_fields(owner, included_id, abstract=text)
    record_vote(owner, included_id, "include")
    record_vote(owner, excluded_id, "exclude")
    run_jobs()
    ranked_ids = [item["citesift_id"] for item in call_api(owner, "ranking")["items"]]
    last_id = [pk for pk in ranked_ids if pk != excluded_id][-1]
    edit_fields(owner, last_id, title="Zebrafish larvae in quinine", abstract=text)
    assert call_api(owner, "next", stage="abstract")["citation"]["id"] == last_id


def test_the_api_edits_lists_and_refuses(owner, citation_id):
    path = f"citations/{citation_id}"
    old_year = call_api(owner, path)["fields"]["year"]
    record = call_api(owner, f"{path}/edits", fields={"year": 1999}, base={"year": old_year})
    assert record["fields"]["year"] == 1999
    (edit,) = call_api(owner, f"{path}/edits")["items"]
    assert (edit["editor"], edit["old_value"], edit["new_value"]) == ("ada", str(old_year), "1999")
    url = f"/api/reviews/{owner.review_id}/{path}/edits"
    for payload, message in (
        ({"fields": {"year": 2000}, "base": {"year": old_year}}, "changed meanwhile"),
        ({"fields": {"review_id": 2}}, "No such field"),
    ):
        response = create_api_client(owner).post(url, payload, content_type="application/json")
        assert (response.status_code, message in response.json()["detail"]) == (422, True)
    assert load_citation(citation_id).year == 1999


def test_an_edit_beyond_the_storage_quota_is_refused_and_kept(client, owner, citation_id, settings):
    settings.REVIEW_QUOTA_MEGABYTES = 1
    assert post_edit(client, owner, citation_id, authors="a" * 450_000).status_code == 302
    response = post_edit(client, owner, citation_id, authors="b" * 450_000)
    assert "storage quota" in response.text
    assert read_form_data(response)["authors"] == "b" * 450_000
