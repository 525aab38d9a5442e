from citesift.bibliography.record import Record
from tests.fakes.pubmed import EMPTY_FETCH
from tests.reviews import add_records, get_outcome, get_pool_ids, record_vote, run_jobs
from tests.screening.retrieval.steps import GOUT


def create_records_without_abstract(pubmed, pmids):
    return [Record(title=pubmed.generate_record(pmid).title, pmid=str(pmid)) for pmid in pmids]


def run_fill(owner, **fields):
    owner.post("fill_abstracts", **fields)
    run_jobs()
    owner.review.refresh_from_db()
    return owner.get_page("fill_abstracts")


def get_audit_messages(owner):
    return [event.text for event in owner.review.events.filter(text__contains="abstracts")]


def test_only_missing_abstracts_are_filled_and_the_ranker_reads_them(owner, pubmed):
    pubmed.articles[1002] = Record(title=pubmed.generate_record(1002).title)
    other_records = [
        Record(title="Has its own", abstract="Mine.", pmid="1003"),
        Record(title="A wrong number in the file", pmid="1004"),
        Record(title="No PMID"),
    ]
    source = add_records(
        owner.member, [*create_records_without_abstract(pubmed, [1001, 1002]), *other_records]
    )
    first_id, text_version = get_pool_ids(owner.member)[0], owner.review.text_version
    record_vote(owner.member, first_id, "include")
    page = run_fill(owner)
    abstracts = source.citations.order_by("pk").values_list("abstract", flat=True)
    assert list(abstracts) == [pubmed.generate_record(1001).abstract, "", "Mine.", "", ""]
    assert "Filled in 1 abstract. PubMed has none for 1 record." in page
    assert "A wrong number in the file" in page
    assert "3 without an abstract" in owner.get_page("sources")
    assert get_audit_messages(owner) == ["Filled in missing abstracts from PubMed: 1."]
    assert owner.review.text_version != text_version
    assert get_outcome(owner.member, first_id) == "include"


def test_a_record_gets_the_abstract_of_a_merged_copy_with_its_decision_intact(owner, pubmed):
    paper = {"title": pubmed.generate_record(1001).title, "doi": "10.5555/1001"}
    fuller_record = Record(**paper, authors="Example, A", year=1980, journal="Examples")
    add_records(owner.member, [fuller_record, Record(**paper, pmid="1001")])
    record_vote(owner.member, get_pool_ids(owner.member)[0], "include")
    run_fill(owner)
    canonical = owner.review.citations.filter_pool().get()
    assert canonical.abstract == pubmed.generate_record(1001).abstract
    assert get_outcome(owner.member, canonical.pk) == "include"


def test_a_failure_keeps_what_was_filled_and_retry_does_the_rest(owner, pubmed):
    add_records(owner.member, create_records_without_abstract(pubmed, GOUT[:250]))
    pubmed.inject_fault("500", times=2, after=1)
    page = run_fill(owner)
    assert "HTTP 500" in page
    assert ">Retry<" in page
    assert "so far: 200" in page
    assert "Filled in 250 abstracts" in run_fill(owner)
    assert [text.split()[-1] for text in get_audit_messages(owner)] == ["200.", "50."]
    assert "has an abstract already" in owner.post("fill_abstracts")


def test_stopping_asks_pubmed_no_more(owner, pubmed):
    add_records(owner.member, create_records_without_abstract(pubmed, [1001]))
    assert "<progress" in owner.post("fill_abstracts")
    assert "1 record with a PMID has no abstract" in run_fill(owner, stop="")
    assert pubmed.requests == []


def test_empty_replies_are_a_failure_and_not_a_lack_of_abstracts(owner, pubmed):
    add_records(owner.member, create_records_without_abstract(pubmed, [1001, 1002]))
    pubmed.inject_fault(EMPTY_FETCH, times=4, endpoint="efetch")
    page = run_fill(owner)
    assert "did not send 2" in page
    assert "has none" not in page
    assert "Filled in 2 abstracts." in run_fill(owner)


def test_a_record_that_is_not_sent_is_counted_apart(owner, pubmed):
    add_records(owner.member, create_records_without_abstract(pubmed, [1001, 1002]))
    pubmed.deleted = {1002}
    page = run_fill(owner)
    assert "did not send 1 record that it lists" in page
    assert "has none" not in page


def test_a_wrong_pmid_brings_no_abstract_however_similar_the_title(owner, pubmed):
    title = "{} for the prevention of gout flares: a randomised controlled trial"
    pubmed.articles[1001] = Record(title=title.format("Febuxostat"), abstract="A.", doi="10.1000/a")
    pubmed.articles[1002] = Record(title=title.format("Colchicine"), abstract="B.")
    pubmed.articles[1003] = Record(title="An editorial without an abstract")
    records = [
        Record(title=title.format("Febuxostat"), pmid="1001", doi="10.1000/other"),
        Record(title=title.format("Allopurinol"), pmid="1002"),
        Record(title="Tai chi against falls in older adults", pmid="1003"),
    ]
    source = add_records(owner.member, records)
    page = run_fill(owner)
    assert set(source.citations.values_list("abstract", flat=True)) == {""}
    assert "3 PMIDs may be wrong" in page
    assert "has none" not in page
