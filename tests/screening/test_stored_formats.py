"""Pins the stored and exported names that a rename in Python could otherwise change."""

import hashlib

from citesift.bibliography.record import Record
from screening.duplicates.actions import merge_citations, unmerge_citation
from screening.imports.storage import insert_records
from screening.models import Citation
from tests.reviews import (
    add_records,
    build_url,
    get_pool_ids,
    make_review,
    parse_csv_rows,
    record_vote,
)

BIBLIOGRAPHIC_VALUES = {
    "title": "Tai chi for falls",
    "abstract": "It helped.",
    "authors": "Lee A",
    "year": 2020,
    "journal": "Age",
    "volume": "7",
    "issue": "2",
    "pages": "101-109",
    "doi": "10.1000/a",
    "pmid": "123",
    "nct_id": "NCT00000001",
    "url": "https://example.org/a",
    "keywords": "Falls",
    "publication_types": "Trial",
    "notes": "Checked",
    "reference_type": "thesis",
    "language": "eng",
    "issn": "0002-0729",
    "isbn": "9780000000002",
    "publisher": "Age Press",
    "pmcid": "PMC123",
    "accession_number": "L2001",
    "registry_ids": "ISRCTN00000001",
    "extra_fields": "RIS CY: Leeds",
}


def test_each_field_of_a_record_is_stored_in_its_own_column(owner):
    decision = {
        "label": "include",
        "reason": "A trial",
        "full_text_label": "exclude",
        "full_text_reason": "Wrong outcome",
    }
    record = Record(id="r1", **BIBLIOGRAPHIC_VALUES, **decision)
    insert_records(owner.review.sources.get(), [record])
    citation = Citation.objects.latest("pk")
    expected = {"original_id": "r1", **BIBLIOGRAPHIC_VALUES}
    expected |= {f"file_{name}": value for name, value in decision.items()}
    assert {name: getattr(citation, name) for name in expected} == expected
    assert citation.record == record


def test_every_stored_name_of_an_inherited_field_is_cleared_by_an_unmerge(owner):
    first_id, second_id = get_pool_ids(owner)[:2]
    merge_citations(member=owner, first_id=first_id, second_id=second_id)
    canonical = Citation.objects.filter(pk=Citation.objects.get(pk=first_id).canonical_id)
    canonical.update(**BIBLIOGRAPHIC_VALUES, borrowed=" ".join(BIBLIOGRAPHIC_VALUES))
    unmerge_citation(member=owner, citation_id=second_id)
    expected = dict.fromkeys([*BIBLIOGRAPHIC_VALUES, "borrowed"], "") | {"year": None}
    assert canonical.values(*expected).get() == expected


def test_the_checksum_of_an_imports_records_keeps_its_definition(ada):
    owner = make_review(ada, [Record(**BIBLIOGRAPHIC_VALUES)])
    source = add_records(owner, [Record(**BIBLIOGRAPHIC_VALUES)])
    key = b"Tai chi for falls|Lee A|2020|Age|7|2|101-109|10.1000/a|123|NCT00000001"
    digest = hashlib.blake2b(key.replace(b"|", b"\0"), digest_size=16).digest()
    assert source.details["records_checksum"] == hashlib.sha256(digest).hexdigest()


def test_the_audit_csv_keeps_its_columns(client, owner):
    citation = Citation.objects.earliest("pk")
    record_vote(owner, citation.pk, "exclude", reason="Too young", note="Mean age 40")
    row = parse_csv_rows(client.get(build_url("audit_csv", owner)))[0]
    assert list(row.items()) == [
        ("time", owner.review.labels.get().created_at.isoformat()),
        ("person", "ada"),
        ("kind", "decision"),
        ("records", str(citation.pk)),
        ("title", citation.title),
        ("text", "Mean age 40"),
        ("stage", "abstract"),
        ("verdict", "exclude"),
        ("origin", "served"),
        ("reason", "Too young"),
        ("tool", ""),
    ]


def test_the_ranked_list_keeps_its_columns(client, owner):
    row = parse_csv_rows(client.get(build_url("export", owner, "csv")))[0]
    assert ",".join(row) == (
        "rank,score,decision,id,title,abstract,authors,year,journal,doi,pmid,volume,issue,pages,"
        "nct_id,url,keywords,publication_types,notes,reason,note,my_vote,full_text_decision,"
        "full_text_reason,source,citesift_id,stage,stage_decision,stage_reason,votes,"
        "reference_type,language,issn,isbn,publisher,pmcid,accession_number,registry_ids,"
        "extra_fields"
    )
