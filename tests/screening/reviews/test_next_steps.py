"""Each page names the next step, and keeps polling while a job is unfinished."""

from django.core.files.base import ContentFile

from screening.imports.actions import upload_files
from screening.imports.views import get_source_or_404
from screening.reviews.synthetic_records import generate_records
from screening.stopping.actions import set_stopped
from tests.crawler import parse_html
from tests.reviews import add_member, as_csv, get_pool_ids, record_vote, run_jobs, set_protocol


def get_primary_button_text(client, owner):
    page = parse_html(client.get(owner.review.get_absolute_url()))
    (text,) = page.xpath("//main/div[@class='heading']//a[contains(@class, 'primary')]/text()")
    return text


def test_the_overview_leads_from_the_first_record_to_the_report(client, owner):
    first, ben = get_pool_ids(owner)[0], add_member(owner, "ben")
    set_protocol(owner, abstract_reviewers=2)
    assert get_primary_button_text(client, owner) == "Start screening"
    record_vote(owner, first, "include")
    record_vote(ben, first, "exclude")
    set_stopped(member=owner, stopped=True, early=True)
    assert get_primary_button_text(client, owner) == "Settle the conflicts"
    record_vote(owner, first, "include", origin="adjudicated")
    assert get_primary_button_text(client, owner) == "Assess the full texts"
    record_vote(owner, first, "include", stage="full-text")
    assert get_primary_button_text(client, owner) == "See the report"


def test_an_owner_who_is_alone_in_dual_screening_is_told_to_invite_someone(client, owner):
    def has_invitation_notice():
        return "Invite a colleague" in client.get(owner.review.get_absolute_url()).text

    assert not has_invitation_notice()
    set_protocol(owner, full_text_reviewers=2)
    add_member(owner, "cy", "viewer")
    assert has_invitation_notice()
    add_member(owner, "ben")
    assert not has_invitation_notice()


def test_the_report_asks_for_the_name_of_each_unnamed_database(client, owner):
    source, report = owner.review.sources.get(), f"{owner.review.get_absolute_url()}report/"
    assert f"{source.get_absolute_url()}#database" in client.get(report).text
    client.post(f"{source.get_absolute_url()}describe/", {"database": "MEDLINE"})
    assert "#database" not in client.get(report).text


def test_an_import_that_ends_while_its_page_is_made_is_still_followed(owner):
    file = ContentFile(as_csv(generate_records(2, seed=1)), "late.csv")
    (source,) = upload_files(member=owner, files=[file])
    loaded_source = get_source_or_404(owner, source.pk)
    run_jobs()
    assert loaded_source.state == "importing"
    assert loaded_source.is_working
