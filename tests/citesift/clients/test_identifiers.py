from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citesift.clients.errors import InvalidRequestError
from citesift.clients.identifiers import Identifiers, parse_identifiers


@pytest.mark.parametrize(
    "text",
    [
        "12345678\n2345678",
        "\ufeffPMID\r\n12345678\r\n\r\n2345678\r\n12345678",
        "12345678, 2345678.",
        "12345678;2345678",
        "# my review\nIncluded studies:\n12345678\n2345678",
        "12345678\u00a02345678",
        "PMIDs: 12345678 and 2345678",
        "PMID:12345678\rpmid2345678",
        "1. 12345678\n2) PMID 2345678",
        "1.12345678\n2.2345678",
        "1\t12345678\n2\t2345678",
        "- 12345678\n• 02345678",
        '"12345678.0"\n"2345678.0"',
        "１２３４５６７８，２３４５６７８",
        "12345678[pmid] OR 2345678[uid]",
        "https://pubmed.ncbi.nlm.nih.gov/12345678/?from=2\nwww.ncbi.nlm.nih.gov/pubmed/2345678",
        "A trial. J Ex. 2019;12(3):45-9. doi: 10.1000/a. PMID: 12345678; PMCID: PMC77.\n2345678",
    ],
)
def test_reads_pmids_as_people_type_them(text):
    assert parse_identifiers(text) == Identifiers(["12345678", "2345678"], [])


@pytest.mark.parametrize(
    "text",
    [
        "10.1016/S0140-6736(20)30183-5",
        "DOI: 10.1016/s0140-6736(20)30183-5.",
        "(doi:10.1016/S0140-6736(20)30183-5)",
        "https://doi.org/10.1016%2FS0140-6736%2820%2930183-5?via=ihub",
        "10. <http://dx.doi.org/10.1016/S0140-6736(20)30183-5>",
        "A trial. J Ex 2020; 395: 497. https://doi.org/10.1016/S0140-6736(20)30183-5",
    ],
)
def test_reads_dois_as_people_type_them(text):
    assert parse_identifiers(text) == Identifiers([], ["10.1016/s0140-6736(20)30183-5"])


def test_reads_a_mixed_list():
    sici_doi = "10.1002/(sici)1097-0258(1998)17:8<857::aid-x>3.0.co;2-e"
    identifiers = parse_identifiers(f"10.1000/a,12345678;{sici_doi};10.1000/b\n57")
    assert identifiers == Identifiers(["12345678", "57"], ["10.1000/a", sici_doi, "10.1000/b"])


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("PMC1234567", "PubMed Central"),
        ("1.23E+07", "spreadsheet"),
        ("12,345,678", "spreadsheet"),
        ("Gout trial 2019", "not a PMID"),
        ("123456789012", "not a PMID"),
        ("2345678,1", "not a PMID"),
        ("10.1000/a 2019", "not a PMID"),
        ("1234-1240", "not a PMID"),
        ("PMID: 12345678, 2345678, 345678x", "not a PMID"),
    ],
)
def test_an_unclear_line_is_named_with_its_cause(line, expected_message):
    with pytest.raises(InvalidRequestError, match=f"Line 2.*{expected_message}"):
        parse_identifiers(f"12345678\n{line}")


def test_an_empty_list_is_refused():
    with pytest.raises(InvalidRequestError, match="no PMID or DOI"):
        parse_identifiers("PMID\n\n")


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(["PMID", "10.1000/", "0", "123", " ", "\n"]) | st.text(max_size=3)))
def test_any_text_gives_valid_identifiers_or_a_message(parts):
    with suppress(InvalidRequestError):
        identifiers = parse_identifiers("".join(parts))
        assert all(pmid.isascii() and 0 < int(pmid) < 10**8 for pmid in identifiers.pmids)
        assert all(doi.startswith("10.") for doi in identifiers.dois)
