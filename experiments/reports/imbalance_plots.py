"""The grid of forest plots, as a plotly figure in plain JSON."""

from html import escape
from itertools import count, product

from citesift.ml.imbalance.conclusion import format_estimate
from citesift.ml.imbalance.settings import BALANCINGS, METRICS
from citesift.ml.registry import LEARNERS
from citesift.ml.reports.results import Json
from experiments.reports.figures import build_base_layout, truncate_name

MAX_PANEL_COLUMNS = 4
# Sizes in pixels. A panel has a plot, with weights to its right, a title above and an axis below.
PLOT_WIDTH = 180
WEIGHTS_WIDTH = 62
TITLE_HEIGHT = 42
AXIS_HEIGHT = 56
ROW_HEIGHT = 16
CHARACTER_WIDTH = 6.5
RED = "#d62728"
MODEL_LABELS = {"fixed": "Fixed effect", "random": "Random effects"}


def build_forest_grid(summary: Json, metric: str) -> Json:
    """Plot learners by row and balancings by column. `summary["pooled"]` must not be empty."""
    bands = group_panels(summary, metric)
    names = [truncate_name(review["name"]) for review in summary["reviews"]]
    models = list(MODEL_LABELS)[: len(names)]  # one review has no random effects
    labels = names + [MODEL_LABELS[model] for model in models]
    width = max(map(len, bands)) * (PLOT_WIDTH + WEIGHTS_WIDTH)
    band_height = TITLE_HEIGHT + ROW_HEIGHT * (len(labels) + 1) + AXIS_HEIGHT
    height = band_height * len(bands)
    data = []
    layout = build_base_layout(width, height, round(CHARACTER_WIDTH * max(map(len, labels))) + 20)
    axis_numbers = count(2, 2)  # panels use even axes, and the review names odd ones
    for band_index, band in enumerate(bands):
        top = height - band_index * band_height
        y_axis = {
            "domain": [(top - band_height + AXIS_HEIGHT) / height, (top - TITLE_HEIGHT) / height],
            "range": [len(labels), -1],
        }
        panels = [
            (next(axis_numbers), column, comparison)
            for column, comparison in enumerate(band)
            if comparison
        ]
        x_range = compute_shared_range([comparison for *_, comparison in panels])
        for axis_number, column, comparison in panels:
            left = column * (PLOT_WIDTH + WEIGHTS_WIDTH)
            x_axis = {"domain": [left / width, (left + PLOT_WIDTH) / width], "range": x_range}
            layout |= build_panel_axes(comparison, axis_number, x_axis, y_axis)
            layout["annotations"] += build_panel_titles(comparison, axis_number)
            diamonds = [
                build_pooled_trace(comparison, model, row)
                for row, model in enumerate(models, len(names))
            ]
            axes = {"xaxis": f"x{axis_number}", "yaxis": f"y{axis_number}"}
            data += [trace | axes for trace in (build_effect_trace(comparison, names), *diamonds)]
        layout[f"yaxis{axis_number + 1}"] = y_axis | build_label_axis(labels, axis_number)
        # plotly draws an axis only if a trace uses it.
        data.append({"type": "scatter", "xaxis": f"x{axis_number}", "yaxis": f"y{axis_number + 1}"})
    return {"data": data, "layout": layout}


def group_panels(summary: Json, metric: str) -> list[list[Json | None]]:
    """Return rows of up to MAX_PANEL_COLUMNS comparisons, with None for an unfinished one."""
    learners, balancings = summary["settings"]["learners"], summary["settings"]["balancings"][1:]
    comparisons = {
        (pooled["learner"], pooled["balancing"]): pooled
        for pooled in summary["pooled"]
        if pooled["metric"] == metric
    }
    bands = (
        [comparisons.get((learner, name)) for name in balancings[start : start + MAX_PANEL_COLUMNS]]
        for learner, start in product(learners, range(0, len(balancings), MAX_PANEL_COLUMNS))
    )
    return [band for band in bands if any(band)]


def compute_shared_range(comparisons: list[Json]) -> list[float]:
    estimates = [
        estimate
        for comparison in comparisons
        for estimate in (*comparison["effects"], comparison["fixed"], comparison["random"])
    ]
    bounds = [
        0,
        *(estimate[key] or 0 for estimate in estimates for key in ("delta", "low", "high")),
    ]
    padding = 0.05 * (max(bounds) - min(bounds)) or 0.01
    return [min(bounds) - padding, max(bounds) + padding]


def build_panel_axes(comparison: Json, axis_number: int, x_axis: Json, y_axis: Json) -> Json:
    """Return the x axis, which shows the effect, and the y axis, which shows the weights."""
    i2 = "" if comparison["i2"] is None else f", I² = {comparison['i2']:.0%}"
    title = f"Δ {METRICS[comparison['metric']]}<br>{format_estimate(comparison['fixed'])}{i2}"
    return {
        f"xaxis{axis_number}": x_axis
        | {
            "anchor": f"y{axis_number}",
            "title": {"text": title, "font": {"size": 11}, "standoff": 4},
        },
        f"yaxis{axis_number}": y_axis
        | {
            "anchor": f"x{axis_number}",
            "side": "right",
            "tickfont": {"size": 10},
            "tickvals": [effect["review"] for effect in comparison["effects"]],
            "ticktext": [
                f"{effect['weight']:.1%}{'†' * effect['zero_variance']}"
                for effect in comparison["effects"]
            ],
        },
    }


def build_label_axis(labels: list[str], axis_number: int) -> Json:
    return {
        "overlaying": f"y{axis_number}",
        "anchor": "free",
        "position": 0,
        "ticklabelstandoff": 6,
        "tickvals": list(range(len(labels))),
        "ticktext": [escape(label, quote=False) for label in labels],
    }


def build_panel_titles(comparison: Json, axis_number: int) -> list[Json]:
    position = {"xref": f"x{axis_number} domain", "yref": f"y{axis_number} domain", "y": 1}
    learner, balancing = LEARNERS[comparison["learner"]], BALANCINGS[comparison["balancing"]]
    title = f"<b>{learner.label}</b><br>{balancing.label}"
    return [
        position | {"x": 0.5, "xanchor": "center", "text": title, "font": {"size": 12}},
        position
        | {"x": 1, "xanchor": "left", "text": "Weight", "font": {"size": 10}, "yshift": -9},
    ]


def build_effect_trace(comparison: Json, names: list[str]) -> Json:
    """Return a square per review, sized by its weight. An open square marks zero variance."""
    effects = comparison["effects"]
    max_weight = max(effect["weight"] for effect in effects)
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [effect["delta"] for effect in effects],
        "y": [effect["review"] for effect in effects],
        "error_x": {
            "array": [
                0 if effect["low"] is None else effect["delta"] - effect["low"]
                for effect in effects
            ]
        },
        "marker": {
            "symbol": [
                "square-open" if effect["zero_variance"] else "square" for effect in effects
            ],
            "size": [
                round(3 + 7 * (effect["weight"] / max_weight) ** 0.5, 1) for effect in effects
            ],
        },
        "hoverinfo": "text",
        "hovertext": [
            f"{escape(names[effect['review']], quote=False)}<br>{format_estimate(effect)}"
            for effect in effects
        ],
    }


def build_pooled_trace(comparison: Json, model: str, row: int) -> Json:
    """Return a diamond that spans the interval, filled if `model` is "fixed"."""
    estimate = comparison[model]
    delta, low, high = estimate["delta"], estimate["low"], estimate["high"]
    trace = {"type": "scatter", "hoverinfo": "text"}
    trace["text"] = f"{MODEL_LABELS[model]}<br>{format_estimate(estimate)}"
    if low is None:
        marker = {"symbol": "diamond" if model == "fixed" else "diamond-open", "color": RED}
        return trace | {"mode": "markers", "x": [delta], "y": [row], "marker": marker}
    return trace | {
        "mode": "lines",
        "x": [low, delta, high, delta, low],
        "y": [row, row - 0.4, row, row + 0.4, row],
        "line": {"color": RED, "width": 1},
        "fill": "toself",
        "fillcolor": RED if model == "fixed" else "rgba(0,0,0,0)",
    }
