import pytest
from playwright.sync_api import expect

from tests.fakes.mail import FakeMailServer

pytestmark = pytest.mark.only_on_sqlite


def test_an_administrator_follows_the_notice_to_a_reset_link(site, new_page, sign_in):
    with FakeMailServer() as mail_server:
        mail_server.is_available = False
        site.environment["EMAIL_URL"] = f"smtp://127.0.0.1:{mail_server.port}"
        site.start().create_administrator().post("/account/", {"email": "ada@example.org"})
        page, visitor = sign_in(new_page(), site), new_page()
        visitor.goto(f"{site.url}/account/forgotten/")
        visitor.get_by_label("Email").fill("ada@example.org")
        visitor.get_by_role("button", name="Send me a link").click()
        expect(visitor.get_by_role("alert")).to_contain_text("No link was sent")

    page.reload()
    page.get_by_role("link", name="See who and why").click()
    expect(page.get_by_text("Service not available")).to_be_visible()
    page.get_by_role("button", name="Make a reset link for ada").click()
    expect(page.get_by_text("Give this link to ada")).to_be_visible()
    expect(page.get_by_text("could not be sent")).to_have_count(0)
