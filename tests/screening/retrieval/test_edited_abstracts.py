from dataclasses import replace

from tests.reviews import add_records, get_pool_ids
from tests.screening.editing.steps import edit_fields, load_citation
from tests.screening.retrieval.test_abstracts import create_records_without_abstract, run_fill


def test_filling_in_abstracts_overwrites_no_edit(owner, pubmed):
    pubmed.articles[1003] = replace(pubmed.generate_record(1003), publication_types="Letter")
    add_records(owner.member, create_records_without_abstract(pubmed, [1001, 1002, 1003]))
    pasted_id, emptied_id, filled_id = ids = get_pool_ids(owner.member)
    edit_fields(owner.member, pasted_id, abstract="Pasted")
    edit_fields(owner.member, emptied_id, abstract="Wrong")
    edit_fields(owner.member, emptied_id, abstract="")
    edit_fields(owner.member, filled_id, language="Danish", publication_types="Wrong")
    edit_fields(owner.member, filled_id, publication_types="")
    run_fill(owner)
    pasted, emptied, filled = map(load_citation, ids)
    assert (pasted.abstract, emptied.abstract) == ("Pasted", "")
    assert filled.abstract == pubmed.generate_record(1003).abstract
    assert (filled.language, filled.publication_types) == ("Danish", "")
