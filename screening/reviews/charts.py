"""Builds Plotly figures as plain data. static/js/chart.js applies the page's colours."""

from collections.abc import Sequence
from typing import Any


def build_recall_chart(include_positions: Sequence[int], read_count: int) -> dict[str, Any]:
    """Plot includes found against records read, as a step function.

    `include_positions` holds the 1-based position of each include among the `read_count` records.
    """
    include_count = len(include_positions)
    line = {
        "x": [0, *include_positions, read_count],
        "y": [*range(include_count + 1), include_count],
        "mode": "lines",
        "line": {"shape": "hv", "width": 2.5},
        "hovertemplate": "%{y:,} found after %{x:,} read<extra></extra>",
    }

    def build_axis(title: str, maximum: int) -> dict[str, Any]:
        integer_ticks = {"dtick": 1} if maximum < 8 else {}
        return {"title": {"text": title}, "range": [0, maximum * 1.05 + 0.2], **integer_ticks}

    layout = {
        "xaxis": build_axis("Records read", read_count),
        "yaxis": build_axis("Includes found", max(1, include_count)),
    }
    return {"data": [line], "layout": layout}
