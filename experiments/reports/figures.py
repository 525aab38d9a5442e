"""The plotly layouts that the studies' figures share. Sizes are in pixels."""

from citesift.ml.reports.results import Json

LEGEND = {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"}
MAX_NAME_LENGTH = 36


# On screen, study.js replaces "black" with the page's text colour.
PLOTLY_TEMPLATE = {
    "layout": {
        "font": {"family": "Arial, Helvetica, sans-serif", "size": 11, "color": "black"},
        "xaxis": {
            "showline": True,
            "linecolor": "black",
            "ticks": "outside",
            "ticklen": 3,
            "tickcolor": "black",
            "tickangle": 0,
            "nticks": 5,
            "zerolinecolor": "black",
            "showgrid": False,
            "fixedrange": True,
        },
        "yaxis": {"showgrid": False, "zeroline": False, "fixedrange": True},
        "annotationdefaults": {"showarrow": False, "yanchor": "bottom"},
    },
    "data": {
        "scatter": [
            {
                "marker": {"color": "black", "opacity": 1, "line": {"width": 0}},
                "error_x": {"color": "black", "thickness": 1, "width": 0},
            }
        ]
    },
}


def build_base_layout(width: int, height: int, label_width: int) -> Json:
    return {
        "template": PLOTLY_TEMPLATE,
        "width": label_width + width + 10,
        "height": height + 10,
        "margin": {"l": label_width, "r": 10, "t": 5, "b": 5},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "showlegend": False,
        "hovermode": "closest",
        "annotations": [],
    }


def truncate_name(name: str) -> str:
    """Shorten `name` in the middle, because reviews often differ only in a final year."""
    name = " ".join(name.split())
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[: MAX_NAME_LENGTH - 13]}…{name[-12:]}"


def build_legend_layout(width: int, height: int, left_margin: int, top_margin: int) -> Json:
    margin = {"l": left_margin, "r": 10, "t": top_margin, "b": 45}
    return build_base_layout(width, height, left_margin) | {
        "margin": margin,
        "showlegend": True,
        "legend": LEGEND,
    }
