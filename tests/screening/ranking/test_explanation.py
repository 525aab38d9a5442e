from citesift.bibliography.record import Record
from tests.reviews import build_url, get_pool_ids, make_review, record_vote, run_jobs, set_protocol

TITLES = [
    "Walking and balance at home",
    "Walking groups for balance",
    "Catheters in surgery of rats",
    "Surgery with coated catheters",
    "Walking after surgery <b>abroad</b>",
]


def test_a_records_words_are_shown_on_request_in_single_screening_only(client, ada):
    client.force_login(ada)
    owner = make_review(ada, [Record(title=title) for title in TITLES])
    *screened_ids, last = get_pool_ids(owner)
    for pk, verdict in zip(screened_ids, ["include", "include", "exclude", "exclude"], strict=True):
        record_vote(owner, pk, verdict)
    run_jobs()
    words_url, pages = (
        build_url("words", owner, last),
        [build_url("screen", owner, "abstract"), build_url("citation", owner, last)],
    )
    assert all(words_url in client.get(page).text for page in pages)
    response = client.get(words_url)
    raised, lowered = response.text.lower().split("lowered it")
    assert ">walking<" in raised
    assert ">surgery<" in lowered
    assert "<b>" not in response.text

    set_protocol(owner, abstract_reviewers=2)
    assert words_url not in client.get(pages[1]).text
    assert "judge independently" in client.get(words_url, follow=True).text
