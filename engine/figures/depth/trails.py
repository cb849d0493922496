"""The trails that nodes leave through depth, as a still picture."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.analysis.trajectories import Trajectories
from engine.figures.style import blank_figure, broken_lines, by_group, group_colours

TRAILS = 250
MAX_CN_TRAILS = 100


def trails_figure(run: Trajectories, dimensions: int) -> go.Figure:
    """A line for each of some nodes, from the first layer to a dot at the last. CNs end in a diamond."""
    positions = run.plane if dimensions == 2 else run.space
    ordinary = np.random.RandomState(0).permutation(np.flatnonzero(~run.is_cn))[:TRAILS]
    cns = np.random.RandomState(0).permutation(np.flatnonzero(run.is_cn))[:MAX_CN_TRAILS]
    drawn = np.concatenate([ordinary, cns])
    figure = blank_figure(520)
    add = figure.add_scatter if dimensions == 2 else figure.add_scatter3d
    for name, colour, members in by_group(run.labels[drawn], run.grouping.names, group_colours(run.grouping)):
        points, group = drawn[members], {"name": escape(name), "legendgroup": escape(name)}
        lines = _axes(broken_lines(positions[:, points].swapaxes(0, 1)))
        add(
            **lines,
            **group,
            mode="lines",
            line={"color": colour, "width": dimensions - 1},
            opacity=0.45,
            hoverinfo="skip",
            showlegend=False,
        )
        size = np.where(run.is_cn[points], 14, 6)
        symbol = np.where(run.is_cn[points], "diamond", "circle")
        marker = {"color": colour, "size": size, "symbol": symbol, "opacity": 1, "line": {"width": 0}}
        text = [escape(run.names[point]) for point in points]
        add(**_axes(positions[-1, points].T), **group, mode="markers", marker=marker, text=text, hoverinfo="text+name")
    titles = {f"{axis}axis": {"title": f"Axis {number}"} for number, axis in enumerate("xyz"[:dimensions], start=1)}
    if dimensions == 3:
        return figure.update_layout(scene={**titles, "aspectmode": "data"})
    return figure.update_layout(titles).update_yaxes(scaleanchor="x")


def _axes(coordinates: np.ndarray) -> dict[str, Any]:
    return dict(zip("xyz", coordinates, strict=False))
