import json

import plotly.graph_objects as go
import pytest
from django.template.loader import render_to_string
from lxml import html
from playwright.sync_api import expect

from citesift.ml.imbalance.settings import BALANCINGS, ImbalanceSettings
from citesift.ml.imbalance.summary import summarise_results
from citesift_site.assets import ASSETS_DIR
from experiments.reports.imbalance import build_metric_section, render_report
from experiments.reports.imbalance_plots import RED, build_forest_grid
from tests.citesift.ml.imbalance.synthetic_results import SMALL_SETTINGS, make_results, make_summary


def render_auc_section(summary, build_rank_url=None):
    context = {"section": build_metric_section(summary, "auc", build_rank_url)}
    return html.fromstring(render_to_string("experiments/reports/imbalance/metric.html", context))


@pytest.mark.parametrize(
    ("result_count", "finished_cells"), [(0, 0), (2, 0), (3, 1), (7, 2), (11, 3)]
)
def test_a_partial_run_shows_its_finished_cells(result_count, finished_cells):
    summary = summarise_results("AB", SMALL_SETTINGS, make_results(0.1)[:result_count])
    page = render_auc_section(summary)
    assert len(page.xpath("//td[@data-shade]")) == finished_cells
    assert ("not complete" in page.text_content()) == (finished_cells >= 2)


def test_the_table_shades_scores_marks_the_best_and_links_to_ranking():
    page = render_auc_section(make_summary(0.1), lambda cell: f"/rank?{cell['balancing']}&a")
    baseline, balanced = page.xpath("//td[@data-shade]")[:2]
    assert [cell.get("data-shade") for cell in (baseline, balanced)] == ["6", "8"]
    assert [cell.find(".//summary").text_content() for cell in (baseline, balanced)] == [
        "0.800",
        "0.900 ★",
    ]
    assert "SD 0.010; C = 1; 3.0 s" in baseline.text_content()
    assert balanced.xpath(".//a/@href") == ["/rank?ros-50:50&a"]


def test_the_grid_has_a_panel_per_comparison_with_a_red_diamond_as_wide_as_its_interval():
    summary = make_summary(0.1, settings=ImbalanceSettings())
    figure = go.Figure(build_forest_grid(summary, "auc"))  # raises on an unknown property
    diamonds = [trace for trace in figure.data if trace.fillcolor == RED]
    assert len({trace.xaxis for trace in diamonds}) == 16
    fixed = summary["pooled"][0]["fixed"]
    assert diamonds[0].x[:3] == (fixed["low"], fixed["delta"], fixed["high"])


def test_many_balancings_wrap_instead_of_widening_the_grid():
    paper_grid, full_grid = (
        build_forest_grid(make_summary(0.1, settings=settings), "auc")
        for settings in (ImbalanceSettings(), ImbalanceSettings(balancings=tuple(BALANCINGS)))
    )
    assert full_grid["layout"]["width"] == paper_grid["layout"]["width"]
    assert sum(trace.get("fillcolor") == RED for trace in full_grid["data"]) == 4 * 11 - 1


def test_a_reviews_name_stays_text_in_the_report():
    name = "</script><b>A&E</b>"
    page = html.fromstring(render_report(make_summary(0.1, names=[name]), ASSETS_DIR))
    assert not page.xpath("//b")
    assert page.xpath("//th[@scope='rowgroup']/text()") == [name, name]
    plot = json.loads(page.xpath("//script[@type='application/json']/text()")[0])
    assert plot["layout"]["yaxis3"]["ticktext"][0] == "&lt;/script&gt;&lt;b&gt;A&amp;E&lt;/b&gt;"
    assert not page.xpath("//*[@src or @style] | //link")


def test_the_report_works_offline_in_the_dark_and_downloads_black_on_white(tmp_path, new_page):
    report = tmp_path / "report.html"
    report.write_text(render_report(make_summary(0.1, names=["<b>A&E</b>"]), ASSETS_DIR), "utf-8")
    page = new_page(color_scheme="dark", offline=True)
    page.goto(report.as_uri())
    page.get_by_role("radio", name="Balanced accuracy").check()
    expect(page.locator("summary:visible")).to_have_text(["0.600", "0.700 ★"])
    name = page.locator(".study-plot:visible text", has_text="<b>A&E</b>")
    expect(name).to_have_css("fill", "rgb(255, 255, 255)")
    files = {}
    for image_format in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download {image_format}").click()
        files[image_format] = download.value.path().read_bytes()
    assert files["PNG"].startswith(b"\x89PNG")
    (label,) = html.fromstring(files["SVG"]).xpath("//text[text()='<b>A&E</b>']")
    assert "fill: rgb(0, 0, 0)" in label.get("style")
