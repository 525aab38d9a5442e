from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.duplicates import count_lost_and_missed, read_gold_standard
from citesift.bibliography.duplicates import find_duplicates, score_completeness
from citesift.bibliography.duplicates.candidates import find_candidate_pairs
from citesift.bibliography.duplicates.profile import NormalizedRecord
from citesift.bibliography.record import Record
from tests.shared_data import DATA, needs_data

TITLE = "Ginger tea for haemodialysis nausea in adults with type 2 diabetes"
ABSTRACT = (
    "We gave ginger tea or hot water to 120 adults before each session for twelve weeks. Nausea "
    "was less frequent with ginger, and nobody stopped the treatment because of side effects."
)
OTHER_ABSTRACT = (
    "This early report describes the first thirty participants of an ongoing trial, how they were "
    "recruited, and what they thought of the taste. Outcomes will follow in a later publication."
)
PAPER = Record(
    title=TITLE,
    abstract=ABSTRACT,
    authors="Müller, Anna; Okafor, Ben; Lindqvist, Carl",
    year=2020,
    journal="Journal of Example Medicine",
    volume="12",
    issue="3",
    pages="221-228",
    doi="10.1000/ginger",
)
WITHOUT_SOURCE = Record(title=TITLE, abstract=ABSTRACT, authors=PAPER.authors, year=2020)
POSTER = replace(PAPER, issue="Suppl 1", pages="S45", doi="10.1000/supplement", abstract="")


def classify_records(first, second):
    results = []
    for result in (find_duplicates([first, second]), find_duplicates([second, first])):
        results.append(
            "merged" if result.groups else "doubtful" if result.doubtful_pairs else "apart"
        )
    assert results[0] == results[1]
    return results[0]


@pytest.mark.parametrize(
    "changes",
    [
        {"title": TITLE.upper() + "."},
        {"title": TITLE.replace("haemo", "hemo")},
        {"title": TITLE.replace("nausea", "nausae")},
        {"title": TITLE.replace("Ginger", "<i>Ginger</i>")},
        {"title": f"[{TITLE}]. [Review] [16 refs] [German]"},
        {"title": f"{TITLE}.[Erratum appears in J Ex Med. 2020;12(5):400]"},
        {"title": f"{TITLE}: a randomised trial"},
        {"authors": "Muller A; Okafor B", "journal": "J Ex Med", "pages": "221-8"},
        {"authors": "Anna Müller; Ben Okafor"},
        {"pages": "01-Oct"},
        {"year": 2021},
        {"volume": "", "issue": "", "pages": ""},
        {"doi": "10.1000/GINGER", "volume": "0", "pages": "1-8", "year": 2019},
    ],
)
def test_merges_a_paper_however_a_database_writes_it(changes):
    assert (
        classify_records(PAPER, replace(PAPER, **{"doi": "", "abstract": ABSTRACT, **changes}))
        == "merged"
    )


@pytest.mark.parametrize(
    "title",
    [
        f"Erratum: {TITLE}",
        f"Correction to: {TITLE}",
        f"{TITLE} (vol 12, pg 221, 2020)",
        f"Re: {TITLE}",
        f"{TITLE} - Reply",
        f"Retraction note: {TITLE}",
    ],
)
def test_a_notice_stays_apart_from_its_paper_even_with_the_same_doi(title):
    notice = Record(title=title, authors=PAPER.authors, year=2020, doi=PAPER.doi)
    assert classify_records(PAPER, notice) != "merged"


@pytest.mark.parametrize(
    ("old", "new"), [("type 2", "type 1"), ("adults", "infants"), ("Ginger", "Mint")]
)
def test_related_abstracts_on_one_page_with_one_doi_are_not_merged(old, new):
    assert classify_records(POSTER, replace(POSTER, title=TITLE.replace(old, new))) != "merged"


def test_related_abstracts_that_share_their_sessions_pages_are_not_merged():
    poster = replace(POSTER, pages="40-62")
    assert (
        classify_records(poster, replace(poster, title=TITLE.replace("adults", "infants")))
        == "doubtful"
    )


def test_a_conference_abstract_is_not_its_paper():
    assert classify_records(PAPER, POSTER) == "apart"


def test_different_pmids_are_different_records():
    assert classify_records(replace(PAPER, pmid="1"), replace(PAPER, pmid="2")) == "apart"


def test_a_pmid_merges_unless_nothing_else_agrees():
    assert classify_records(replace(PAPER, pmid="7"), Record(pmid="7")) == "merged"
    assert (
        classify_records(replace(PAPER, pmid="7"), Record(pmid="7", title="Hip surgery"))
        == "doubtful"
    )


def test_a_registration_is_a_duplicate_only_of_itself():
    registration = replace(WITHOUT_SOURCE, nct_id="NCT00000001")
    from_central = replace(WITHOUT_SOURCE, journal="https://clinicaltrials.gov/show/NCT00000001")
    assert (
        classify_records(registration, WITHOUT_SOURCE)
        == classify_records(from_central, WITHOUT_SOURCE)
        == "apart"
    )
    assert classify_records(registration, replace(registration, nct_id="NCT00000002")) == "apart"
    assert (
        classify_records(registration, replace(from_central, title="The GINGER trial")) == "merged"
    )


def test_a_registration_in_any_registry_is_identified_by_its_own_number():
    registration = replace(WITHOUT_SOURCE, reference_type="registration", registry_ids="ISRCTN123")
    retitled = replace(registration, title="The GINGER trial", registry_ids="ISRCTN123; U1111-1")
    citing_paper = replace(WITHOUT_SOURCE, registry_ids="ISRCTN123")
    assert classify_records(registration, retitled) == "merged"
    assert classify_records(registration, citing_paper) == "apart"
    assert classify_records(registration, replace(registration, registry_ids="ISRCTN9")) == "apart"


def test_without_a_source_the_abstract_decides():
    assert classify_records(WITHOUT_SOURCE, PAPER) == "merged"
    assert (
        classify_records(WITHOUT_SOURCE, Record(title=TITLE, abstract=f"{ABSTRACT} © 2020 Example"))
        == "merged"
    )
    assert (
        classify_records(WITHOUT_SOURCE, replace(WITHOUT_SOURCE, abstract=OTHER_ABSTRACT))
        == "doubtful"
    )
    assert classify_records(WITHOUT_SOURCE, replace(WITHOUT_SOURCE, year=2021)) == "doubtful"
    assert classify_records(WITHOUT_SOURCE, replace(WITHOUT_SOURCE, year=2024)) == "apart"
    assert classify_records(WITHOUT_SOURCE, Record(title=TITLE)) == "doubtful"
    assert classify_records(Record(title=TITLE), Record(title=TITLE)) == "merged"


def test_a_shared_given_name_is_not_a_shared_author():
    letter = replace(POSTER, authors="Anna Brown")
    assert classify_records(letter, replace(letter, authors="Anna Okafor")) != "merged"


@pytest.mark.parametrize(
    "title", ["Имбирь при тошноте у взрослых", "生姜茶治疗血液透析患者恶心的随机对照试验"]
)
def test_titles_in_other_scripts_are_compared(title):
    assert (
        classify_records(
            replace(WITHOUT_SOURCE, title=title), replace(WITHOUT_SOURCE, title=f"{title}.")
        )
        == "merged"
    )


def test_records_with_nothing_to_compare_stay_apart():
    assert classify_records(Record(), Record()) == "apart"
    assert classify_records(Record(title="Editorial"), Record(title="Editorial")) == "apart"


@pytest.mark.parametrize("other", [POSTER, replace(PAPER, pmid="2")])
def test_a_sparse_record_does_not_join_two_publications(other):
    records = [replace(PAPER, pmid="1"), WITHOUT_SOURCE, replace(other, abstract=ABSTRACT)]
    assert find_duplicates(records).groups == [[0, 1]]


def test_the_most_complete_record_is_canonical_and_doubtful_pairs_refer_to_it():
    records = [WITHOUT_SOURCE, replace(WITHOUT_SOURCE, abstract=OTHER_ABSTRACT), PAPER]
    result = find_duplicates(records)
    assert result.groups == [[2, 0]]
    assert [(pair.first, pair.second) for pair in result.doubtful_pairs] == [(1, 2)]
    assert result.doubtful_pairs[0].reason == "The title is the same, but the abstracts differ."
    assert max(records, key=score_completeness) is PAPER


def test_thousands_of_editorials_with_one_doi_take_few_comparisons():
    editorials = [
        replace(
            POSTER, title="Editorial", volume=str(1 + index // 12), issue=str(index % 12), pages="1"
        )
        for index in range(3000)
    ]
    records = [*editorials, editorials[1500]]
    assert len(find_candidate_pairs([NormalizedRecord(record) for record in records])) < 12 * len(
        records
    )
    result = find_duplicates(records)
    assert result.groups == [[1500, 3000]]
    assert result.doubtful_pairs == []


def test_thousands_of_copies_make_one_group():
    assert find_duplicates([PAPER] * 3000).groups == [list(range(3000))]


def build_field_strategy(field):
    return st.sampled_from([getattr(PAPER, field), getattr(POSTER, field), ""]) | st.text(
        max_size=9
    )


RECORDS = st.builds(
    Record,
    pmid=st.sampled_from(["", "", "1", "2"]),
    year=st.sampled_from([None, 2020, 2021]),
    **{
        field: build_field_strategy(field)
        for field in ("title", "abstract", "authors", "journal", "volume", "issue", "pages", "doi")
    },
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(RECORDS, max_size=16))
def test_any_records_give_disjoint_groups_and_pairs_of_canonical_records(records):
    result = find_duplicates(records)
    grouped = [member_index for group in result.groups for member_index in group]
    assert len(grouped) == len(set(grouped))
    for group in result.groups:
        assert len({records[index].pmid for index in group} - {""}) <= 1
        assert score_completeness(records[group[0]]) == max(
            score_completeness(records[index]) for index in group
        )
    non_canonical_indices = {member_index for group in result.groups for member_index in group[1:]}
    assert not non_canonical_indices & {
        index for pair in result.doubtful_pairs for index in (pair.first, pair.second)
    }


@needs_data
@pytest.mark.parametrize(
    ("name", "max_missed_count"), [("stroke", 2), ("haematology", 14), ("diabetes", 0)]
)
def test_loses_no_study_and_misses_no_more_than_bib_dedupe(name, max_missed_count):
    records, clusters = read_gold_standard(DATA / "duplicates" / f"{name}.csv.gz")
    lost, missed = count_lost_and_missed(find_duplicates(records).groups, clusters)
    assert lost == 0
    assert missed <= max_missed_count
