"""Runs on a real site: in a browser, and across a kill -9."""

import re

from playwright.sync_api import expect

from tests.experiments.runs import (
    IMBALANCE_LAUNCH_URL,
    SMALL_SETTINGS,
    generate_labelled_records,
    parse_csv,
)
from tests.reviews import as_csv
from tests.site import wait_until


def launch_upload(client, **settings):
    page = client.post(
        IMBALANCE_LAUNCH_URL,
        files={"files": ("a.csv", as_csv(generate_labelled_records(), labels=True))},
    )
    wait_until(lambda: "every 700ms" not in client.get(page.url).text)
    return client.post(IMBALANCE_LAUNCH_URL, {"data": "upload:1", **SMALL_SETTINGS, **settings}).url


def wait_for_cells(client, url):
    wait_until(lambda: ">Finished<" in client.get(url).text, poll_interval=0.3)
    return parse_csv(client.get(f"{url}files/cells.csv").content.decode())


def test_a_run_is_launched_and_read_in_a_browser_while_screening_goes_on(
    site, new_page, sign_in, tmp_path
):
    client = site.start().create_administrator()
    files = [tmp_path / "Aspirin.csv", tmp_path / "Statins.csv"]
    for seed, file in enumerate(files):
        file.write_bytes(as_csv(generate_labelled_records(seed=seed), labels=True))
    review = client.create_review(files[0])
    page = sign_in(new_page(), site)
    page.goto(f"{site.url}/benchmarks/")
    page.get_by_role("link", name="New class imbalance benchmark").click()
    page.get_by_label("Candidates").fill("2")
    page.get_by_label("Labelled files").set_input_files(files)
    page.get_by_role("button", name="Upload", exact=True).click()
    expect(page.get_by_role("row", name="Statins")).to_contain_text(re.compile(r"12\s*40"))
    page.get_by_label("Folds").fill("13")
    page.get_by_label("Folds").blur()
    expect(page.get_by_text("Statins has 12 included records")).to_be_visible()
    page.get_by_label("Folds").fill("3")
    page.get_by_label("Trees").fill("20")
    expect(page.get_by_text("Statins has 12 included records")).to_be_hidden()
    page.get_by_role("button", name="Launch").click()

    expect(page.locator("#status")).to_contain_text("Running")
    citation_id = client.get_next_citation(review)
    assert client.post_decision(review, citation_id, "include") not in (citation_id, None)
    assert ">Running<" in client.get(page.url).text

    expect(page.locator("#status")).to_contain_text("120 of 120")
    expect(page.locator("#status")).to_contain_text("Finished")
    expect(page.locator("td[data-shade]")).to_have_count(2 * 4 * 5)
    expect(page.locator(".study-plot")).to_contain_text("Aspirin")
    page.get_by_role("link", name="Balanced accuracy").click()
    expect(page.get_by_role("heading", name="Cross-validated balanced accuracy")).to_be_visible()
    for image_format, signature in (("svg", b"<svg"), ("png", b"\x89PNG")):
        with page.expect_download() as download:
            page.locator(f"[data-format={image_format}]").click()
        assert download.value.path().read_bytes().startswith(signature)

    page.locator("td[data-shade] summary").first.click()
    page.get_by_role("link", name="Rank with this strategy").first.click()
    page.get_by_role("button", name="Rank", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert len(parse_csv(download.value.path().read_text())) == 51


def test_a_run_resumes_from_its_finished_units_after_kill_9(site):
    site.environment["CITESIFT_LEASE_SECONDS"] = "6"
    client = site.start().create_administrator()
    url = launch_upload(client, folds=10)
    units_query = "SELECT id, number, seconds FROM experiments_unitresult ORDER BY id"
    wait_until(lambda: site.fetch_rows(units_query), poll_interval=0.005)
    site.kill()
    before = site.fetch_rows(units_query)
    assert 0 < len(before) < 40
    site.start()
    assert [cell["status"] for cell in wait_for_cells(client, url)] == ["done"] * 4
    after = site.fetch_rows(units_query)
    assert after[: len(before)] == before
    assert sorted(unit_number for _, unit_number, _ in after) == list(range(40))
