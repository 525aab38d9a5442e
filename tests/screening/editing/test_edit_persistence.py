"""An edit survives whatever happens to its record afterwards."""

import random
from dataclasses import replace

import pytest

from citesift.bibliography.record import Record
from screening.duplicates.actions import merge_citations, unmerge_citation
from screening.editing.actions import edit_citation
from screening.editing.queries import get_edit_history
from screening.imports.actions import remove_source, restore_source
from screening.reviews.synthetic_records import generate_records
from tests.reviews import add_records, get_pool_ids, get_prisma_counts, make_review, run_jobs
from tests.screening.archive.steps import copy_review
from tests.screening.editing.steps import edit_fields, load_citation, open_edit_form, post_edit

RECORDS = generate_records(4)
FULLER_RECORD = replace(RECORDS[0], volume="7", pages="101-109", doi="10.1000/a")


@pytest.fixture
def owner(ada, client):
    client.force_login(ada)
    return make_review(ada, RECORDS)


@pytest.fixture
def citation_id(owner):
    return get_pool_ids(owner)[0]


def test_an_edit_moves_to_a_new_canonical_copy_and_back(owner, citation_id):
    edit_fields(owner, citation_id, abstract="Pasted", keywords="")
    fuller_id = add_records(owner, [replace(FULLER_RECORD, keywords="wrong")]).citations.get().pk
    assert load_citation(citation_id).duplicate_of_id == fuller_id
    assert load_citation(fuller_id).abstract == "Pasted"
    text_version = owner.review.text_version
    unmerge_citation(member=owner, citation_id=fuller_id)
    assert load_citation(fuller_id).abstract == RECORDS[0].abstract
    assert load_citation(citation_id).abstract == "Pasted"
    owner.review.refresh_from_db()
    assert owner.review.text_version != text_version


def test_an_emptied_field_is_not_filled_from_a_duplicate(owner, citation_id):
    add_records(owner, [FULLER_RECORD, replace(RECORDS[0], pmid="123")])
    canonical_id = load_citation(citation_id).canonical_id
    assert load_citation(canonical_id).pmid == "123"
    edit_fields(owner, canonical_id, pmid="")
    add_records(owner, [replace(RECORDS[0], pmid="123")], name="again.csv")
    assert owner.review.pool_size == 4
    assert load_citation(load_citation(citation_id).canonical_id).pmid == ""


def test_a_later_export_with_the_uncorrected_values_merges_and_counts_once(owner, citation_id):
    edit_fields(owner, citation_id, title="Quite another title", authors="Okafor, B", year=1950)
    add_records(owner, RECORDS[::-1], name="again.csv")
    assert load_citation(load_citation(citation_id).canonical_id).title == "Quite another title"
    assert (owner.review.pool_size, get_prisma_counts(owner)["Records identified"]) == (4, 4)


def test_a_correction_reveals_a_duplicate(owner, citation_id):
    copy_id = add_records(owner, [Record(title="Garbled", pmid="9")]).citations.get().pk
    edit_fields(owner, copy_id, title=RECORDS[0].title, abstract=RECORDS[0].abstract)
    assert load_citation(copy_id).duplicate_of_id == citation_id


def test_a_record_edited_into_another_study_does_not_join_the_two(owner, citation_id):
    other = generate_records(5)[4]
    names = ("title", "abstract", "authors", "year", "journal")
    edit_fields(owner, citation_id, **{name: getattr(other, name) for name in names})
    add_records(owner, [RECORDS[0], other], name="both.csv")
    titles = set(owner.review.citations.filter_pool().values_list("title", flat=True))
    assert {RECORDS[0].title, other.title} <= titles
    assert owner.review.pairs.filter(reason__contains="edit").count() == 1


def test_an_edit_outlasts_the_import_of_its_copy(owner, citation_id):
    source = add_records(owner, [FULLER_RECORD], name="fuller.csv")
    edit_fields(owner, source.citations.get().pk, year=1999)
    remove_source(member=owner, source=source)
    assert load_citation(citation_id).year == 1999
    restore_source(member=owner, source=source)
    run_jobs()
    assert source.citations.get().year == 1999


def test_a_form_opened_before_a_merge_edits_the_merged_record(client, owner, citation_id):
    data = open_edit_form(client, owner, citation_id)
    fuller_id = add_records(owner, [FULLER_RECORD]).citations.get().pk
    post_edit(client, owner, citation_id, data, language="Danish")
    citation = load_citation(fuller_id)
    assert (citation.language, citation.volume) == ("Danish", "7")


def test_an_archive_keeps_the_edits_and_the_imported_values(client, owner, citation_id):
    edit_fields(owner, citation_id, year=1999)
    add_records(owner, [FULLER_RECORD])
    copy = copy_review(client, owner)
    canonical = copy.review.citations.filter_pool().get(year=1999)
    assert [edit.editor for edit in get_edit_history(canonical.pk)] == [owner.user]
    unmerge_citation(member=copy, citation_id=canonical.pk)
    assert load_citation(canonical.pk).year == RECORDS[0].year
    assert copy.review.citations.filter_pool().filter(year=1999).count() == 1


def test_after_any_merges_and_edits_each_copy_has_its_own_latest_edit(owner):
    generator, ids = random.Random(0), get_pool_ids(owner)
    expected_titles = {pk: load_citation(pk).title for pk in ids}
    edited_ids = []
    for step in range(40):
        first_id, second_id = generator.sample(ids, 2)
        action = generator.choice(["edit", "merge", "unmerge"])
        if action == "edit":
            expected_titles[first_id] = f"Title {step}"
            edit_citation(member=owner, citation_id=first_id, values={"title": f"Title {step}"})
            edited_ids.append(first_id)
        elif action == "merge":
            merge_citations(member=owner, first_id=first_id, second_id=second_id)
        else:
            unmerge_citation(member=owner, citation_id=first_id)
        citations = owner.review.citations.in_bulk()
        latest_ids = {citations[pk].canonical_id: pk for pk in edited_ids}
        for pk in get_pool_ids(owner):
            assert citations[pk].title == expected_titles[latest_ids.get(pk, pk)]
