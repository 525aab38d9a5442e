"""The literal JSON in this file is what databases contain, so it must never change."""

import json
from dataclasses import fields

import pytest

from citesift.bibliography.record import Record
from citesift.clients.queries import TRIAL_FILTER
from screening.retrieval import checkpoints
from screening.retrieval.checkpoints import CheckpointFormat
from tests.screening.retrieval.steps import get_pmids

SUMMARY = {"query": "gout", "count": 2, "translation": "gout[All Fields]", "warnings": ["W."]}
SEARCH_DATE = "2027-01-05"
STORED_CHECKPOINTS = [
    (checkpoints.REJECTIONS, "oversized", "The record is too long."),
    (checkpoints.OMISSIONS, "omitted", {"missing": ["1"], "unsent": ["2"]}),
    (checkpoints.HITS, "hits", SUMMARY | {"pmids": ["1", "2"], "searched_on": SEARCH_DATE}),
    (checkpoints.IDENTIFIERS, "given", {"pmids": ["1"], "dois": ["10.1000/a"]}),
    (checkpoints.RESOLVED_DOIS, "dois", {"pmids": ["1"], "reasons": ["R."]}),
    (checkpoints.SEARCH_DATE, "searched_on", SEARCH_DATE),
    (checkpoints.PAGING, "paging", {"total": 30, "token": "after-8", "idle_pages": 1}),
    (checkpoints.SEEN_NCT_IDS, "seen", ["NCT00000001"]),
    (checkpoints.TRAINING_INPUT, "given", {"records": [], "rejections": ["R."], "avoid": ["3"]}),
    (checkpoints.LOOKUP_OMISSIONS, "left out", ["R."]),
    (checkpoints.LOOKUP_WARNINGS, "lookup warnings", ["W."]),
    (
        checkpoints.SEARCH_COVERAGE,
        "search",
        SUMMARY | {"missed": ["3"], "searched_on": SEARCH_DATE},
    ),
    (
        checkpoints.SAMPLING_STATE,
        "sampling",
        {"task": ["a NOT b", 900, 21, 4], "pending": [[51, 99, 400, 500]], "pmids": ["7"]},
    ),
    (
        checkpoints.NEGATIVE_SAMPLE,
        "sample",
        {"query": "a NOT b", "candidates": 900, "wanted": 20, "pmids": ["7"], "warnings": ["W."]},
    ),
]


@pytest.mark.parametrize(("checkpoint_format", "name", "stored"), STORED_CHECKPOINTS)
def test_a_checkpoint_keeps_its_name_and_json(checkpoint_format, name, stored):
    assert checkpoint_format.name == name
    value = checkpoint_format.load(stored)
    assert json.loads(json.dumps(checkpoint_format.dump(value))) == stored


def test_every_checkpoint_format_has_an_example():
    formats = {value for value in vars(checkpoints).values() if isinstance(value, CheckpointFormat)}
    assert formats == {checkpoint_format for checkpoint_format, _, _ in STORED_CHECKPOINTS}


def test_the_record_schema_covers_every_field_and_its_default():
    schema = checkpoints.RECORD_SCHEMA
    assert {field.name for field in schema} == {field.name for field in fields(Record)}
    assert Record(**schema.load_values({})) == Record()


def test_a_pubmed_search_stores_its_options_and_details(owner):
    source = owner.run_import("search_pubmed", query="gout")
    assert source.options == {"is_update": False}
    assert source.details == {
        "query": "gout",
        "count": 450,
        "translation": '"gout"[All Fields]',
        "warnings": [],
        "searched_on": source.created_at.date().isoformat(),
        "known_count": 0,
    }


def test_a_registry_update_stores_its_options_and_details(owner):
    first_run = owner.run_import("search_registry", term="gout")
    update = owner.run_import("check_for_new", first_run.pk)
    expected_query = {"term": "gout", "condition": "", "intervention": ""}
    assert update.options == {"search": expected_query, "is_update": True}
    assert update.details["count"] == 3
    assert update.details["known_count"] == 3
    assert update.details["searched_on"] == update.created_at.date().isoformat()


def test_a_training_set_stores_its_options_and_details(owner):
    options = {"ratio": 2, "pool_filter": TRIAL_FILTER, "end_date": "2030-01-31", "seed": 5}
    source = owner.run_import("build_training_set", query="gout", listed="1001\n150000", **options)
    assert source.options == options
    assert source.details == {
        "origin": "a pasted list",
        "negative_query": f"{TRIAL_FILTER} NOT (gout) AND 1700/01/01:2030/01/31[dp]",
        "query": "gout",
        "count": 450,
        "translation": '"gout"[All Fields]',
        "warnings": [],
        "missed": ["150000"],
        "searched_on": source.created_at.date().isoformat(),
        "positives": 2,
        "negatives": 4,
        "wanted": 4,
        "candidates": 798,
    }


def test_a_registry_search_resumes_from_the_checkpoints_of_release_0_1_0(owner, registry):
    source = owner.start_import("search_registry", term="adults")
    stored_paging = {"total": 6, "token": "after-24", "seen": [], "idle_pages": 0}
    source.checkpoints.create(name="paging", value=stored_paging)
    source.checkpoints.create(name="searched_on", value=SEARCH_DATE)
    source = owner.finish_import(source)
    assert [request.parameters["pageToken"] for request in registry.requests] == ["after-24"]
    assert source.imported == 6
    assert source.details["searched_on"] == SEARCH_DATE


def test_a_training_set_resumes_from_the_checkpoints_of_release_0_1_0(owner):
    options = {"ratio": 2, "pool_filter": TRIAL_FILTER, "seed": 0}
    source = owner.start_import("build_training_set", query="gout", listed="1001", **options)
    stored_sample = {
        "query": "a NOT b",
        "candidates": 900,
        "wanted": 2,
        "pmids": ["100000", "150000"],
        "warnings": [],
    }
    source.checkpoints.create(name="sample", value=stored_sample)
    source.checkpoints.create(name="fetched", value=0)  # no longer read
    source = owner.finish_import(source)
    assert get_pmids(source.citations.filter(file_label="exclude")) == [100_000, 150_000]
    assert "from 900 candidates" in owner.get_page("source", source.pk)
