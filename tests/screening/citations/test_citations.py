import io
import zipfile

import pytest

from citesift.bibliography.readers import read_file
from screening.models import Citation
from screening.reviews.synthetic_records import generate_records
from tests.reviews import (
    add_records,
    build_url,
    get_outcome,
    get_pool_ids,
    get_response_body,
    parse_csv_rows,
    record_vote,
    run_jobs,
)


def list_citation_ids(client, member, **query):
    page = client.get(build_url("citations", member), query)
    return [row["citation"].pk for row in page.context["rows"]]


def test_the_list_is_searched_filtered_and_paged(client, owner):
    add_records(owner, generate_records(70, include_fraction=0.3)[30:])
    first_id, second_id, third_id = get_pool_ids(owner)[:3]
    Citation.objects.filter(pk=first_id).update(title="Падения у 100% пожилых", doi="10.1/a_b")
    record_vote(owner, second_id, "include")
    record_vote(owner, third_id, "maybe", note="Check")
    assert sorted(
        list_citation_ids(client, owner) + list_citation_ids(client, owner, page=2)
    ) == get_pool_ids(owner)
    for search in ("ПАДЕНИЯ", '"100% пожилых"', "https://doi.org/10.1/A_B", "_"):
        assert list_citation_ids(client, owner, search=search) == [first_id]
    assert list_citation_ids(client, owner, status="include") == [second_id]
    assert list_citation_ids(client, owner, status="noted") == [third_id]
    assert list_citation_ids(client, owner, status="mine", order="recent") == [third_id, second_id]
    assert sorted(list_citation_ids(client, owner, stage="full-text")) == [second_id, third_id]
    assert len(list_citation_ids(client, owner, source=owner.review.sources.latest("pk").pk)) == 40


def test_a_known_study_is_labelled_from_the_list_and_changed_later(client, owner):
    fields = {"citation": get_pool_ids(owner)[5], "stage": "abstract"}
    for verdict in ("include", "exclude"):
        client.post(build_url("label", owner), fields | {"verdict": verdict})
        assert get_outcome(owner, fields["citation"]) == verdict
    assert not owner.review.decisions.get().is_draw
    assert len(client.get(build_url("citation", owner, fields["citation"])).context["history"]) == 2


def test_the_csv_streams_every_record_in_ranked_order_with_no_formula(client, owner):
    first, second = get_pool_ids(owner)[:2]
    Citation.objects.filter(pk=first).update(title="=HYPERLINK(1)", authors="@cmd")
    record_vote(owner, first, "include", note="+1, «да»")
    record_vote(owner, second, "exclude", reason="-x")
    run_jobs()
    response = client.get(build_url("export", owner, "csv"))
    assert response.streaming
    assert response["Content-Disposition"] == 'attachment; filename="falls-ranked.csv"'
    rows = parse_csv_rows(response)
    assert [int(row["rank"]) for row in rows] == list(range(1, 31))
    scores = [float(row["score"]) for row in rows]
    assert scores == sorted(scores, reverse=True)
    assert [rows[0][name] for name in ("decision", "title", "authors", "note")] == [
        *("include", "'=HYPERLINK(1)", "'@cmd", "'+1, «да»")
    ]
    assert rows[-1]["decision"] == "exclude"
    assert rows[-1]["reason"] == "'-x"


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "ris"])
def test_a_filtered_download_reads_back_with_its_decision_and_note(client, owner, suffix):
    first = get_pool_ids(owner)[0]
    Citation.objects.filter(pk=first).update(title="=跌倒 и падения")
    record_vote(owner, first, "include", note="Заметка")
    response = client.get(build_url("export", owner, suffix), {"status": "include"})
    (record,) = read_file(io.BytesIO(get_response_body(response)), "list").records
    assert record.title == "=跌倒 и падения"
    assert record.label == "include"
    assert "Заметка" in record.notes


def test_ris_can_be_split_by_decision(client, owner):
    for pk, verdict in zip(get_pool_ids(owner), ["include", "exclude", "exclude"], strict=False):
        record_vote(owner, pk, verdict)
    with zipfile.ZipFile(
        io.BytesIO(get_response_body(client.get(build_url("export_split", owner))))
    ) as archive:
        record_counts = {name: archive.read(name).count(b"TY  - ") for name in archive.namelist()}
    assert record_counts == {"include.ris": 1, "exclude.ris": 2, "undecided.ris": 27}
