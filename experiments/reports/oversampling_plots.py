"""The class distribution and the paper's grouped bar charts, as plotly figures in plain JSON."""

from html import escape

from citesift.ml.oversampling.conclusion import format_cell_name, format_gain, format_percent
from citesift.ml.oversampling.settings import LEARNERS, REPRESENTATIONS, SAMPLERS
from citesift.ml.reports.results import Json
from experiments.reports.figures import LEGEND, build_legend_layout, truncate_name

# The Okabe–Ito palette, which is distinguishable with colour blindness.
COLOURS = dict(zip(SAMPLERS, ("#999999", "#0072b2", "#e69f00", "#009e73", "#cc79a7"), strict=True))
PANEL_WIDTH, PANEL_HEIGHT, CLASS_HEIGHT, CHARACTER_WIDTH = 330, 300, 18, 6.5  # pixels


def build_distribution_figure(classes: list[Json]) -> Json:
    names = [truncate_name(row["name"]) for row in classes]
    splits = {
        "Training": ([row["fitting"] + row["validation"] for row in classes], COLOURS["ros"]),
        "Test": ([row["test"] for row in classes], COLOURS["smote"]),
    }
    data = [
        {"type": "bar", "orientation": "h", "name": name, "x": sizes, "marker": {"color": colour}}
        | {"hovertemplate": "%{x}"}
        for name, (sizes, colour) in splits.items()
    ]
    label_width = round(CHARACTER_WIDTH * max(map(len, names))) + 20
    layout = build_legend_layout(420, CLASS_HEIGHT * len(names) + 80, label_width, 30) | {
        "barmode": "stack",
        "legend": LEGEND | {"traceorder": "normal"},
        "xaxis": {"title": {"text": "Texts"}},
        "yaxis": {
            "tickvals": list(range(len(names))),
            "ticktext": [escape(name, quote=False) for name in names],
            "range": [len(names) - 0.5, -0.5],
        },
    }
    return {"data": data, "layout": layout}


def list_amounts(cells: list[Json]) -> list[int]:
    """Return the distinct nonzero values of k in `cells`, or [0] if none is oversampled."""
    return sorted({cell["k"] for cell in cells} - {0}) or [0]


def build_f1_figure(cells: list[Json]) -> Json:
    """Plot one representation's `cells`: a panel per learner, group per k and bar per sampler."""
    representation = cells[0]["representation"]
    learners = list(dict.fromkeys(cell["learner"] for cell in cells))
    finished_cells = [cell for cell in cells if cell["status"] == "done"]
    amounts = list_amounts(cells)
    layout = build_legend_layout(PANEL_WIDTH * max(2, len(learners)), PANEL_HEIGHT, 50, 45) | {
        "barmode": "group",
        "yaxis": {"title": {"text": "Macro F1, %"}, "rangemode": "tozero", "ticks": "outside"},
    }
    data: list[Json] = []
    panel_fraction = 1 / max(2, len(learners))
    for panel_number, learner in enumerate(learners, 1):
        axis = str(panel_number) * (panel_number > 1)
        layout[f"xaxis{axis}"] = {
            "domain": [
                (panel_number - 1) * panel_fraction + 0.01,
                panel_number * panel_fraction - 0.02,
            ],
            "title": {"text": f"{LEARNERS[learner].label} · {REPRESENTATIONS[representation]}"},
            "type": "category",
            "categoryarray": list(map(format_group_label, amounts)),
        }
        for sampler in SAMPLERS:
            if sampler_cells := [
                cell
                for cell in finished_cells
                if (cell["learner"], cell["sampler"]) == (learner, sampler)
            ]:
                is_first = all(trace["legendgroup"] != sampler for trace in data)
                data.append(
                    build_sampler_trace(sampler_cells, amounts)
                    | {"xaxis": f"x{axis}", "showlegend": is_first}
                )
    return {"data": data, "layout": layout}


def format_group_label(k: int) -> str:
    return f"k = {k}%" if k else ""


def build_sampler_trace(cells: list[Json], amounts: list[int]) -> Json:
    """Return the bars of one sampler. The baseline, with k = 0, is repeated in every group."""
    sampler = cells[0]["sampler"]
    bars = [(k, cell) for k in amounts for cell in cells if cell["k"] in (0, k)]
    return {
        "type": "bar",
        "name": SAMPLERS[sampler],
        "legendgroup": sampler,
        "offsetgroup": sampler,
        "x": [format_group_label(k) for k, _ in bars],
        "y": [100 * cell["f1"] for _, cell in bars],
        "marker": {"color": COLOURS[sampler], "line": {"width": 0}},
        "hoverinfo": "text",
        "hovertext": [format_hover_text(cell) for _, cell in bars],
    }


def format_hover_text(cell: Json) -> str:
    gain = f", gain {format_gain(cell['gain']['f1'])}" if "gain" in cell else ""
    return f"{format_cell_name(cell)}<br>{format_percent(cell['f1'])}%{gain}"
