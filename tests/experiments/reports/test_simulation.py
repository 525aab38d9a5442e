from lxml import html

from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.simulation.settings import SimulationSettings
from citesift.ml.simulation.study import run_unit
from citesift.ml.simulation.summary import summarise_results
from citesift_site.assets import ASSETS_DIR
from experiments.reports.simulation import render_report
from tests.citesift.ml.synthetic_reviews import generate_review


def test_a_reviews_name_is_escaped_in_headings_and_attributes():
    name = '"><b>A&E</b> {{ 1 }}'
    texts, labels = generate_review()
    settings = SimulationSettings(starts=1)
    result = run_unit(list(map(RankerInput, texts)), labels, settings, 0, 0)
    summary = summarise_results([name], settings, [result])
    page = html.fromstring(render_report(summary, ASSETS_DIR))
    assert not page.xpath("//b")
    assert page.xpath("//h3/text()") == [name]
    assert page.xpath("//@aria-label") == ["Scores", f"Recall curves of {name}"]
