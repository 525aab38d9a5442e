"""Template contexts for the simulation benchmark."""

from pathlib import Path

from citesift.ml.reports.results import Json
from citesift.ml.simulation.settings import ORDERS
from citesift.ml.stopping.rules import RULES
from experiments.reports.simulation_plots import build_recall_figure
from experiments.reports.standalone import render_standalone
from experiments.reports.tables import ReportTable, build_row


def render_report(summary: Json, assets_directory: Path) -> str:
    context = {"results": build_results(summary)}
    return render_standalone(
        "experiments/reports/simulation/report.html", context, assets_directory
    )


def build_results(summary: Json) -> Json:
    return {
        "conclusion": summary["conclusion"],
        "score_table": build_score_table(summary["reviews"]),
        "reviews": [
            {
                "name": review["name"],
                "record_count": f"{review['records']:,}",
                "include_count": f"{review['includes']:,}",
                "figure": build_recall_figure(review),
            }
            for review in summary["reviews"]
        ],
        "settings": summary["settings"],
        "version": summary["version"],
    }


def build_score_table(reviews: list[Json]) -> ReportTable:
    headings = ["Review", "Order", "Loss", "Read to 95% recall", "Work saved"]
    for rule in RULES.values():
        headings += [f"Read until the {rule.label} stops", "Lowest recall then"]
    row_groups = [
        [
            build_row("" if index else review["name"], label, *format_means(review["means"][order]))
            for index, (order, label) in enumerate(ORDERS.items())
        ]
        for review in reviews
    ]
    return ReportTable("Scores", headings, row_groups)


def format_means(means: Json) -> list[str]:
    stop_fractions = (means[rule][key] for rule in RULES for key in ("read", "lowest_recall"))
    fractions = [means["read_to_95"], means["work_saved"], *stop_fractions]
    return [f"{means['loss']:.3f}", *(f"{fraction:.1%}" for fraction in fractions)]
