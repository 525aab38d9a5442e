"""A review's recall curves, as a plotly figure in plain JSON."""

from citesift.ml.reports.results import Json
from citesift.ml.simulation.settings import ORDERS
from citesift.ml.stopping.rules import RULES, TARGET_RECALL
from experiments.reports.figures import build_legend_layout

# The Okabe–Ito palette, which is distinguishable with colour blindness.
COLOURS = {"ranked": "#0072b2", "random": "#999999"}
MARKERS = {
    "hypergeometric": {"color": "#009e73", "symbol": "circle", "size": 10},
    "calibrated": {"color": "#e69f00", "symbol": "diamond", "size": 10},
}


def build_recall_figure(review: Json) -> Json:
    runs = review["runs"]
    data = [
        build_curve_trace(review, run[order]["curve"])
        | {"name": label, "legendgroup": order, "showlegend": run is runs[0]}
        | {"line": {"color": COLOURS[order], "width": 1.5, "shape": "hv"}}
        for order, label in ORDERS.items()
        for run in runs
    ]
    for name, rule in RULES.items():
        stops = [run["ranked"]["stops"][name] for run in runs]
        data.append(
            {
                "x": [stop["read"] for stop in stops],
                "y": [stop["recall"] for stop in stops],
                "mode": "markers",
                "marker": MARKERS[name],
                "name": f"Stop by the {rule.label}{' (empirical)' * bool(rule.validation)}",
            }
        )
    target_line = {"type": "line", "x0": 0, "x1": 1, "y0": TARGET_RECALL, "y1": TARGET_RECALL}
    percent_axis = {"tickformat": ".0%", "hoverformat": ".1%", "range": [0, 1.03], "dtick": 0.2}
    layout = build_legend_layout(480, 400, 55, 85) | {
        "meta": {"minWidthFraction": 0.5},  # unlike a grid of panels, it can shrink to fit a phone
        "xaxis": percent_axis | {"title": {"text": "Records read"}},
        "yaxis": percent_axis | {"title": {"text": "Recall"}, "ticks": "outside"},
        "shapes": [target_line | {"line": {"color": COLOURS["random"], "width": 1, "dash": "dot"}}],
    }
    return {"data": data, "layout": layout}


def build_curve_trace(review: Json, curve: list[list[int]]) -> Json:
    return {
        "x": [0, *(round(screened_count / review["records"], 5) for screened_count, _ in curve), 1],
        "y": [0, *(round(include_count / review["includes"], 5) for _, include_count in curve), 1],
        "mode": "lines",
    }
